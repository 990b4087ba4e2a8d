"""An index that answers a data set's counts."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.drop_index(op.f("ix_images_label_id_split"), "images")
    columns = ["label_id", "split", "excluded", "mask_digest"]
    op.create_index(op.f(f"ix_images_{'_'.join(columns)}"), "images", columns)
