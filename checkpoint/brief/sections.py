"""The brief's sections, in the order of what is worst to lose. Each gets a share first; then the rest is given out."""

from checkpoint.brief import listed, said, unfinished
from checkpoint.brief.draft import Section, Shares

ALL = Shares(1, 1, 1)
SECTIONS = (
    # priority, shares (continuing, new, subagent), renderer
    Section(10, Shares(0.06, 0.06, 0.06), listed.workpaper),
    Section(20, Shares(0.3, 0.3), listed.next_step),
    Section(25, Shares(0.1, 0.4), unfinished.working_state),
    Section(30, Shares(0.6, 0.6, 0.6), said.unstored_words),
    Section(40, Shares(0.4, 0, 0.4), said.orders),
    Section(45, Shares(0.25, 0.25, 0.3), listed.memory),
    Section(50, Shares(0.2, 0.2, 0.2), said.opening_words),
    Section(55, Shares(0.25, 0.4, 0.6), said.lasting_decisions),
    Section(60, Shares(0.4, 0.4, 0.25), said.own_decisions),
    Section(70, Shares(0.15), said.acceptances),
    Section(75, Shares(0.55, 0.4, 0.35), said.standing_words),
    Section(80, Shares(0.15, 0.4, 0.4), said.other_decisions),
    Section(85, Shares(0.12, 0.2, 0.2), said.first_words),
    Section(90, Shares(0.25, 0.45), listed.tasks),
    Section(100, Shares(0.05, 0.2), listed.whitepapers),
    Section(110, Shares(0.15, 0.5), said.tasks_words),
    Section(120, Shares(0.1, 0.1), listed.files),
    Section(130, Shares(0.1, 0.1), listed.notes),
    Section(140, Shares(0.12, 0.12), said.latest_replies),
    Section(150, Shares(0.1, 0.1, 0.1), said.short_words),
    Section(160, ALL, said.own_decisions),
    Section(163, ALL, said.standing_words),
    Section(166, Shares(0.35, 0.35, 0.35), said.telling_words),
    Section(170, ALL, said.short_words),
    Section(175, ALL, said.telling_words),
    Section(180, ALL, said.other_decisions),
    Section(190, ALL, said.long_words),
    Section(200, Shares(1, 1), said.earlier_chats_words),
    Section(210, Shares(0.1, 0.1, 0.1), said.routine_words),
)
