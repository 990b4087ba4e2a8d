"""An explanation in the order that a page tells it."""

from app.explanations.service import EvidenceInfo, ExplanationInfo

MOST_SIMILAR = 3


class Story:
    def __init__(self, explanation: ExplanationInfo) -> None:
        self.prediction = explanation.prediction
        self.runner_up = sorted(explanation.points, key=lambda name: -explanation.points[name])[1]
        self.first = explanation.evidence[:MOST_SIMILAR]
        later = explanation.evidence[MOST_SIMILAR:]
        # Where the most similar prototypes all agree, the other side gets its best one shown too.
        heard = {self.is_for(each) for each in self.first}
        unheard = [each for each in later if self.is_for(each) not in heard]
        self.other_side = sorted(unheard, key=lambda each: -abs(self._lead(each)))[:1]
        self.rest = [each for each in later if each not in self.other_side]

    def is_for(self, evidence: EvidenceInfo) -> bool:
        return self._lead(evidence) > 0

    def favoured(self, evidence: EvidenceInfo) -> str:
        """The class that gains most from this evidence."""
        return max(evidence.points, key=evidence.points.__getitem__)

    def _lead(self, evidence: EvidenceInfo) -> float:
        others = (points for name, points in evidence.points.items() if name != self.prediction)
        return evidence.points[self.prediction] - max(others)
