"""The measurement behind the one claim."""

from replicate.evaluation.metrics import rmse_by
from replicate.evaluation.verdicts import Evidence, Part
from replicate.studies.experiments import BaseExperiments


class Experiments(BaseExperiments):
    def claim_1(self) -> Evidence:
        table = self.runs(self.method, self.windows).table
        own = rmse_by(table, ["window"]).to_numpy()
        last = rmse_by(table, ["window"], "last").to_numpy()
        return Evidence([Part("", own, last)])
