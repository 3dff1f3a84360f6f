"""What Baton has seen of a model. Nothing is guessed from its name."""

from dataclasses import dataclass, field
from statistics import median, median_high

from checkpoint.storage.parts import part

_IGNORED_TOOLS = 2  # after so many rituals without a tool call, a model is asked for text at once
_FRUITLESS = 2  # after so many rituals in a row that gave nothing, it gets no more room to think, and the user is told
_SLOW_TURNS = 2  # one slow answer has many causes: a reload, a queue, another chat
_TELLING_READ = 256  # tokens; in the time for fewer, all else outweighs the reading
_TELLING_DELAY = 0.5  # seconds


@part("habits")
@dataclass
class RitualHabits:
    """How a model has answered a chat's side turns. It is stored, so that a restart doesn't change what is asked."""

    model: str = ""
    ignored_tools: int = 0
    fruitless: int = 0
    schema_in_prompt: bool = False


@dataclass
class Habits:
    toolless: bool = False  # its server refuses tools
    ignored_tools: int = 0  # rituals in a row without a tool call; negative once it has made one
    fruitless: int = 0  # rituals in a row that gave nothing
    cold: bool = False  # it loses its prompt cache to a side turn
    schema_in_prompt: bool = False  # its template renders a JSON schema, which voids the cache
    thought_in_rituals: list[int] = field(default_factory=list)  # for a chat that has had none yet
    _seconds_per_token: list[float] = field(default_factory=list)
    _slow_turns: int = 0

    @property
    def may_call_tools(self) -> bool:
        return not self.toolless and self.ignored_tools < _IGNORED_TOOLS

    @property
    def calls_tools(self) -> bool:
        return self.ignored_tools < 0

    @property
    def keeps_failing(self) -> bool:
        return self.fruitless >= _FRUITLESS

    def learn(self, called_tools: bool | None, wrote_calls: bool, level: str) -> None:
        if called_tools:
            self.ignored_tools = -2 * _IGNORED_TOOLS  # it can; silence may mean that nothing was new
        elif called_tools is False and level == "text":
            self.ignored_tools += _IGNORED_TOOLS if wrote_calls else 1

    def resume(self, known: RitualHabits) -> None:
        self.ignored_tools, self.fruitless = known.ignored_tools, known.fruitless
        self.schema_in_prompt = known.schema_in_prompt

    def save(self, model: str, known: RitualHabits) -> None:
        known.model, known.ignored_tools, known.fruitless = model, self.ignored_tools, self.fruitless
        known.schema_in_prompt = self.schema_in_prompt

    def time_reading(self, new: int, seconds: float) -> None:
        """Learn the server's reading speed from a turn that followed no side turn and had `new` tokens to read."""
        if new >= _TELLING_READ:
            self._seconds_per_token = [*self._seconds_per_token[-4:], seconds / new]

    def rereads(self, prompt: int, new: int, seconds: float) -> bool:
        """Whether turns after a side turn keep taking as long as reading their whole prompts would."""
        if not self._seconds_per_token or 2 * new > prompt:
            return False
        pace = median(self._seconds_per_token)
        slow = seconds > max(pace * (new + prompt) / 2, pace * new + _TELLING_DELAY)
        self._slow_turns = self._slow_turns + 1 if slow else 0
        return self._slow_turns >= _SLOW_TURNS


@part("thinking")
@dataclass
class Thinking:
    """The tokens that the model has lately thought before an answer. It is a chat's, since each has its own effort."""

    thought_in_turns: list[int] = field(default_factory=list)  # the user's turns, and captures
    thought_in_rituals: list[int] = field(default_factory=list)

    def in_turn(self, tokens: int) -> None:
        self.thought_in_turns = [*self.thought_in_turns[-7:], tokens]

    def in_ritual(self, tokens: int, habits: Habits) -> None:
        self.thought_in_rituals = habits.thought_in_rituals = [*self.thought_in_rituals[-2:], tokens]

    def need(self, habits: Habits) -> int:
        """The room that its next answer may need for thinking."""
        return max([0, *self.thought_in_turns, *self._in_rituals(habits)]) * 5 // 4

    def likely(self, habits: Habits) -> int:
        """What a ritual will probably take. One long thought in a user's turn says little about that."""
        return max(self._in_rituals(habits) or [median_high(self.thought_in_turns or [0])])

    def _in_rituals(self, habits: Habits) -> list[int]:
        return [] if habits.keeps_failing else self.thought_in_rituals or habits.thought_in_rituals
