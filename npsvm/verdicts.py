"""The verdict on a claim, as the book and the report both show it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Verdict:
    """A claim, and which of its parts hold.

    Parameters
    ----------
    claim : str
        The claim, in plain text.
    parts : mapping of str to bool
        Whether each named part of the claim holds. Empty if there are no data to judge it on.
    basis : {"computation", "experiment", "study", "reading"}, default="computation"
        What the verdict rests on. An experiment can fail to reproduce a claim, but cannot
        refute it. A study asks a question of our own. A reading is a judgement of a text, which no
        check decides.

    Examples
    --------
    >>> verdict = Verdict("The theorem recovers the plane", {"w": True, "d": False})
    >>> verdict.outcome, verdict.failed
    ('Holds in part', ['d'])
    """

    claim: str
    parts: Mapping[str, bool]
    basis: Literal["computation", "experiment", "study", "reading"] = "computation"

    @property
    def held(self) -> list[str]:
        """The names of the parts that hold."""
        return [name for name, holds in self.parts.items() if holds]

    @property
    def failed(self) -> list[str]:
        """The names of the parts that do not."""
        return [name for name, holds in self.parts.items() if not holds]

    @property
    def outcome(self) -> str:
        """The verdict in a few words."""
        if not self.parts:
            return "Lacks data"
        if not self.failed:
            return "Holds"
        if self.held:
            return "Holds in part"
        milder = {"experiment": "Not reproduced", "study": "Not supported"}
        return milder.get(self.basis, "Does not hold")
