"""Protocols, figures and reports for any recogniser, or any function from image to vector."""

from crosspose._workers import workers
from crosspose.evaluation.learning import train
from crosspose.evaluation.methods import ImageFunction, sweep
from crosspose.evaluation.pair_result import PairResult
from crosspose.evaluation.protocols import PROTOCOLS, Protocol
from crosspose.evaluation.rates import Rate
from crosspose.evaluation.report import write_report
from crosspose.evaluation.result import Result
from crosspose.evaluation.run import evaluate
from crosspose.evaluation.summary import Figure, Summary, summarize

__all__ = [
    "PROTOCOLS",
    "Figure",
    "ImageFunction",
    "PairResult",
    "Protocol",
    "Rate",
    "Result",
    "Summary",
    "evaluate",
    "summarize",
    "sweep",
    "train",
    "workers",
    "write_report",
]
