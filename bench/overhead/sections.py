"""The sections of a run, in their order. Each adds its figures to the gateways' rows."""

import statistics

from bench.overhead import loads


class Run:
    def __init__(self, http, arms, chat, options):
        self.http, self.arms, self.chat, self.options = http, arms, chat, options
        self.direct, *self.gateways = arms
        self.rows = {arm.name: {"start-up s": arm.start_seconds} for arm in self.gateways}

    def each(self):
        return [(arm, self.rows[arm.name]) for arm in self.gateways]

    def note_added(self, load, times):
        """`times` holds each arm's p50 and p99."""
        for arm, row in self.each():
            for name, own, direct in zip(("p50", "p99"), times[arm.name], times[self.direct.name], strict=True):
                row[f"{load}: added ms, {name}"] = own - direct


async def small(run):
    run.note_added("small", await loads.first_token(run.http, run.arms, map(loads.small, range(run.options.requests))))


async def long(run):
    requests = loads.growing_chat(run.chat, run.options.requests // 2)
    run.note_added("long", await loads.first_token(run.http, run.arms, requests, "long"))


async def chunks(run):
    for arm, row in run.each():
        for name, shape in (("paced", (8, 400, 5)), ("burst", (1, 2000, 0))):
            row[f"chunks per CPU s, {name}"] = await loads.chunks_per_cpu_second(
                run.http, arm, *shape, run.options.seconds
            )


async def load(run):
    for arm, row in run.each():
        row["requests per s"] = await loads.requests_per_second(run.http, arm, run.options.seconds)
        row["intact of 200 streams"] = await loads.intact_streams(run.http, arm)


async def memory(run):
    """After the sections above, and one long chat that arrives whole."""
    data = loads.unseen_chat(run.chat, "again")
    for arm, row in run.each():
        row["beside a cold chat: ms late"] = await loads.lateness(run.http, arm, data, "again")
        row["memory MB"] = arm.megabytes()


async def cold(run):
    times = {arm.name: [] for arm in run.arms}
    for number in range(run.options.cold_chats):
        data = loads.unseen_chat(run.chat, f"cold{number}")
        for arm in run.arms:
            await loads.ask(run.http, arm, loads.small(f"before {number}"))  # the chat is cold, the connection isn't
            await arm.settled()
            times[arm.name].append(1000 * (await loads.ask(run.http, arm, data, f"cold {number}"))[0])
            await arm.settled()  # what an arm does behind its reply is no cost of the next
    for arm, row in run.each():
        row["cold: added ms, p50"] = statistics.median(times[arm.name]) - statistics.median(times[run.direct.name])


SECTIONS = {section.__name__: section for section in (small, long, chunks, load, memory, cold)}
