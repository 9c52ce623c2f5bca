"""The report as a page. As one file it loads nothing, and as the viewer's first page it has links."""

from __future__ import annotations

from collections.abc import Sequence

from trainer_client.analytics.findings import Kind

from .. import views
from .curves import plots_of
from .diagnosis import Diagnosis


def render(diagnoses: Sequence[Diagnosis], **values: object) -> str:
    runs = [diagnosis.run for diagnosis in diagnoses]
    styles: dict[str, int] = {}
    return views.render(
        "report.html",
        diagnoses=diagnoses,
        trainings=[diagnosis for diagnosis in diagnoses if not diagnosis.run.is_evaluation],
        evaluations=[run for run in runs if run.is_evaluation],
        plots=plots_of(runs, styles, evaluation=False),
        evaluation_plots=plots_of(runs, styles, evaluation=True),
        suspect_gold=Kind.SUSPECT_GOLD,
        **values,
    )
