import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.errors import SetupError
from gateway.launch import jsonc

BEFORE = """// mine
{
\t"url": "http://a//b", /* not , a } brace */
\t"list": ["x", /* why */],
\t"inner": {"keep": 1, "set": 1} // last
}
"""
AFTER = """// mine
{
\t"url": "http://a//b", /* not , a } brace */
\t"list": ["x", /* why */
\t\t"y",
\t],
\t"inner": {"keep": 1, "set": 2}, // last
\t"new": {
\t\t"a": "ü"
\t}
}
"""


def test_comments_commas_and_indentation_stay():
    assert jsonc.merge(BEFORE, {"list": ["x", "y"], "inner": {"set": 2}, "new": {"a": "ü"}}) == AFTER


@pytest.mark.parametrize(("text", "cause"), [('{\n/* a\nb */\n"a": }', "in line 4"), ("[]", "must hold a JSON object")])
def test_a_broken_file_is_refused_with_its_line(text, cause):
    with pytest.raises(SetupError, match=rf"opencode\.json.*{cause}"):
        jsonc.checked(text, "opencode.json")


_KEYS = st.sampled_from(["a", "b", "//", '"', "}"])
_OBJECTS = st.dictionaries(
    _KEYS,
    st.recursive(
        st.integers() | st.text('/*",\\', max_size=4), lambda inner: st.dictionaries(_KEYS, inner), max_leaves=4
    ),
)


def _merged(old, new):
    both = isinstance(old, dict) and isinstance(new, dict)
    return old | {key: _merged(old.get(key), value) for key, value in new.items()} if both else new


@settings(derandomize=True, max_examples=60, deadline=None)
@given(_OBJECTS, _OBJECTS, st.sampled_from([None, 2]))
def test_merging_text_equals_merging_values_and_twice_is_once(old, new, indent):
    once = jsonc.merge(json.dumps(old, indent=indent), new)
    assert json.loads(once) == _merged(old, new)
    assert jsonc.merge(once, new) == once
