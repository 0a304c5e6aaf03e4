"""Which model is in use, against a plain account of what people did."""

import datetime
import random

import pytest

from faircmp_report.holdout import entries
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.holdout.life import in_use, lives
from faircmp_report.holdout.reviews import Deadlines, Promoted, RoleVerdict, Signed
from faircmp_report.result.candidate import Score
from faircmp_report.utils.digest import digest
from faircmp_report.utils.errors import InputError

START = datetime.datetime(2030, 1, 1, tzinfo=datetime.UTC)


class Team:
    """Each step takes a day. A model's test score is its number in hundredths."""

    def __init__(self, folder):
        self.folder, self.now, self.tested = folder, START, []
        self.ledger = Ledger(folder)
        self.ledger.keep()

    def tick(self):
        self.now += datetime.timedelta(days=1)
        return self.now

    def test(self, failed=False):
        number = len(self.tested)
        self.tested.append(self.tick())
        opened = entries.Opened(
            date=self.now, table="t", scheme="", design="", data="", selected=str(number),
            reason=None, rows="", serials_so_far=0,
        )  # fmt: skip
        at, score = self.ledger.append(opened), Score(score=number / 100)
        self.ledger.append(
            entries.Tested(opening=at, primary="f1", score=score, failed=failed, model=None)
        )
        return number

    def sign(self, model, **approves):
        verdicts = [
            RoleVerdict(role=role, time=self.tick(), approves=word, remarks=[], expires=None)
            for role, word in approves.items()
        ]
        signed = Signed(
            table="t", fingerprint=str(model), created=self.tested[model], ready=True,
            selected=str(model), tested_on=self.tested[model].date(), primary="f1",
            test_score=model / 100, model=None, reuses_file=False, answers=[],
            deadlines=Deadlines(review_by=None, conditions=[]), roles=["a", "b"], verdicts=verdicts,
        )  # fmt: skip
        self.ledger.reviews.add(signed, digest(str(self.now)))

    def promote(self, model):
        promoted = Promoted(table="t", fingerprint=str(model), time=self.tick(), alias="champion")
        self.ledger.reviews.add(promoted, digest(str(self.now)))

    @property
    def in_use(self):
        life = in_use(lives(Ledger.read(self.folder), {"t"}))
        return int(life.name) if life else None


@pytest.mark.parametrize("seed", range(8))
def test_the_model_in_use_follows_what_people_did(seed, tmp_path):
    rng, team = random.Random(seed), Team(tmp_path)
    sound, approved, ever_approved = [], [], False  # the last of each list is the newest
    passed = []
    for _ in range(25):
        step = rng.choice(["test", "test", "fail", "approve", "reject", "promote"])
        model = rng.choice(passed) if passed else None
        others = [each for each in approved if each != model]
        if step == "fail":
            team.test(failed=True)
        elif step == "test" or model is None:
            passed.append(team.test())
            sound.append(passed[-1])
        elif step == "approve":
            team.sign(model, a=True, b=True)
            approved, ever_approved = [*others, model], True
        elif step == "reject":
            team.sign(model, b=False)
            approved, sound = others, [each for each in sound if each != model]
        elif model in approved:
            team.promote(model)
            approved = [*others, model]
        expected = approved if ever_approved else sound
        assert team.in_use == (expected[-1] if expected else None)


def test_an_approval_takes_every_role_on_any_copy(tmp_path):
    team = Team(tmp_path)
    team.sign(team.test(), a=True, b=True)
    team.sign(team.test(), a=True)
    assert team.in_use == 0
    team.sign(1, b=True)
    assert team.in_use == 1


def test_a_damaged_review_is_not_passed_over(tmp_path):
    team = Team(tmp_path)
    team.sign(team.test(), b=False)
    next(tmp_path.glob("reviews/*.json")).write_text("{")
    with pytest.raises(InputError, match="damaged"):
        assert team.in_use
