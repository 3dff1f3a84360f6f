import json
import zipfile

from bench.recall import replay, sets
from bench.recall.__main__ import main
from tests.support.models import filler


def test_a_locomo_question_counts_only_if_its_evidence_holds_the_answer(tmp_path, capsys):
    texts = ["Hello. My dog is called Oscar.", *(filler(30, n) for n in range(8))]
    turns = [{"speaker": "AB"[n % 2], "dia_id": f"D1:{n}", "text": text} for n, text in enumerate(texts)]
    asked = {"question": "What is the dog called?", "evidence": ["D1:0"], "category": 1}
    questions = [asked | {"answer": "Oscar"}, asked | {"answer": "Rex"}, asked | {"answer": "Oscar", "category": 5}]
    (tmp_path / "data").mkdir()
    with zipfile.ZipFile(tmp_path / "data" / "locomo10.zip", "w") as archive:
        content = json.dumps({"speaker_a": "A", "session_1": turns, "qa": questions})
        archive.writestr("data/multimodal_dialog/locomo10_v2/1.json", content)
    dialogue = sets.locomo(tmp_path, 1)
    assert dialogue.probes == [sets.Probe(asked["question"], ("My dog is called Oscar.",))]
    assert [outcome.baton for outcome in replay.run(dialogue, texts, encoder=False).outcomes] == [True]
    assert main(["--locomo", str(tmp_path), "--conversations", "2", "--encoder", "without"]) == 1
    assert "conversation 2" in capsys.readouterr().err


def test_only_the_latest_version_of_a_memorycode_rule_counts(tmp_path):
    topic = {"id": 0, "text": ["start names with 'a_'", "start names with 'b_'"], "eval_query": "function"}
    sessions = [{"text": f"Mia: Hi. Start names with '{letter}_'.\n\nTom: Yes."} for letter in "ab"]
    data = {"context": {"mentor": "Mia", "mentee": "Tom"}, "sessions": sessions, "instructions": [[[0, 0]], [[0, 1]]]}
    (tmp_path / "dataset").mkdir()
    (tmp_path / "topics.json").write_text(json.dumps({"instructions": [topic]}))
    (tmp_path / "dataset" / "dialogue_1.json").write_text(json.dumps(data))
    dialogue = sets.memorycode(tmp_path, 1)
    assert dialogue.probes == [sets.Probe("Write a Python function.", ("Start names with 'b_'.",))]
    assert [rule.place for rule in dialogue.rules] == [0, 2]
