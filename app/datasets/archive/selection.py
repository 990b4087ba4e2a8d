"""Which images to take from the ISIC Archive."""

from typing import Self

from pydantic import BaseModel, Field, field_validator, model_validator

from app.datasets.classes import class_of

QUERIES = {
    "mel": 'diagnosis_2:"Malignant melanocytic proliferations (Melanoma)"',
    "nv": 'diagnosis_3:"Nevus"',
    "bcc": 'diagnosis_3:"Basal cell carcinoma"',
    "akiec": 'diagnosis_3:"Solar or actinic keratosis"',
    "bkl": 'diagnosis_3:"Pigmented benign keratosis" OR diagnosis_3:"Seborrheic keratosis"',
    "df": 'diagnosis_3:"Dermatofibroma"',
    "vasc": 'diagnosis_2:"Benign soft tissue proliferations - Vascular"',
}
COLLECTIONS = {
    212: "HAM10000",
    60: "ISIC 2017, training",
    71: "ISIC 2017, validation",
    69: "ISIC 2017, test",
    66: "ISIC 2018 task 3, training",
    73: "ISIC 2018 task 3, validation",
    67: "ISIC 2018 task 3, test",
    65: "ISIC 2019, training",
    72: "ISIC 2019, test",
}


class Selection(BaseModel):
    collection: int | None = Field(None, ge=1)
    diagnoses: list[str] = Field([], description=f"Any of {', '.join(QUERIES)}.")
    most: int | None = Field(None, ge=1, description="Of each diagnosis, drawn at random.")

    @field_validator("diagnoses")
    @classmethod
    def _known(cls, diagnoses: list[str]) -> list[str]:
        for name in diagnoses:
            if class_of(name) not in QUERIES:
                raise ValueError(f"“{name}” is none of {', '.join(QUERIES)}")
        return list(dict.fromkeys(map(class_of, diagnoses)))

    @model_validator(mode="after")
    def _narrowed(self) -> Self:
        if not (self.collection or self.diagnoses):
            raise ValueError("Choose a collection, a diagnosis or both")
        return self

    def searches(self) -> list[dict[str, str]]:
        within = {"collections": str(self.collection)} if self.collection else {}
        return [within | {"query": QUERIES[name]} for name in self.diagnoses] or [within]


STARTER = Selection(collection=212, diagnoses=["mel", "nv"], most=200)
