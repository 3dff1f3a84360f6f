"""The demo's script: what the user says, what the model does, and what it writes in each ritual."""

from dataclasses import dataclass

from checkpoint.model import Json

MODEL = "scripted"
WINDOW = 8192
SYSTEM = "You are a coding agent. You work on a small web shop."
PRICES = "Store prices in whole cents, never as floats."
PAYMENTS = "A failed payment is retried three times, then we mail the customer."
NEXT_STEP = "Add the refund endpoint to shop/refunds.py, then run the tests."


@dataclass(frozen=True)
class Scene:
    """One message from the user. The model makes one tool call, then answers."""

    said: str
    tool: str
    path: str
    share: float  # of the window, that the file's text takes
    answer: str

    @property
    def file_text(self) -> str:
        name = self.path.rpartition("/")[2].removesuffix(".py")
        function = f"def {name}_{{0:02}}(order):\n    return apply(order, rule={{0:02}})\n\n"  # about 20 tokens
        return "".join(map(function.format, range(int(self.share * WINDOW / 20))))


STEPS = (
    Scene("Let's build the checkout for the shop.", "read", "shop/cart.py", 0.12, "I have read the cart."),
    Scene(PRICES, "write", "shop/money.py", 0.11, "Prices are integers now."),
    Scene("Now the payment step.", "read", "shop/provider.py", 0.14, "The provider's client is straightforward."),
    Scene(PAYMENTS, "write", "shop/payments.py", 0.12, "Retries and the mail are in."),
    Scene("Check that against the order model.", "read", "shop/orders.py", 0.13, "It matches."),
    Scene("And the invoices?", "read", "shop/invoices.py", 0.11, "They need no change."),
    Scene("Write tests for all of that.", "write", "tests/checkout.py", 0.12, "The tests are written."),
    Scene("Good. Refunds come next.", "read", "shop/refunds.py", 0.06, "I will add the refund endpoint here."),
)

# The scripted model can answer these only from its prompt: it looks for the sentence there.
QUESTIONS = {
    "Remind me: how do we store prices?": PRICES,
    "Where were we?": NEXT_STEP,
}

RITUALS: dict[str, list[tuple[str, Json]]] = {
    "soft": [
        (
            "baton_decide",
            {
                "decision": "Prices are integers, in cents",
                "why": "Floats lose money in rounding",
                # Not what the user said, as is usual with small models. Baton finds the real passage.
                "quote": "store the prices in whole cents and never floats",
                "rejected": ["floats"],
                "lasting": True,
            },
        ),
        (
            "baton_decide",
            {"decision": "Retry a payment three times", "why": "Most failures are brief", "quote": PAYMENTS},
        ),
    ],
    "hard": [
        ("baton_write", {"doc": "whitepaper", "topic": "Money", "text": "shop/money.py does all sums on prices."}),
        ("baton_write", {"doc": "diary", "topic": "Checkout", "text": "Prices and payments are done."}),
    ],
    "handoff": [("baton_write", {"doc": "workpaper", "topic": "Checkout", "text": NEXT_STEP, "kind": "resume"})],
}
