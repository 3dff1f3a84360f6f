"""The brief: what a fresh session is told, and the receipt that checks it."""

from checkpoint.brief.build import build_brief
from checkpoint.brief.draft import Draft, Section, Shares
from checkpoint.brief.receipt import check_receipt
from checkpoint.brief.records import Brief, Situation

__all__ = ["Brief", "Draft", "Section", "Shares", "Situation", "build_brief", "check_receipt"]
