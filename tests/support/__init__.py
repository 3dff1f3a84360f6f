"""What tests and benchmarks share: a strict scripted model server, a gateway launcher and a chat client.

The fixtures `upstream`, `project`, `launch` and `gateway` in `tests/conftest.py` put them together:

    def test_example(gateway, upstream):
        upstream.queue(Reply(calls=[call("read", filePath="a.py")]), "Done.")
        assert Chat(gateway, tools=True).say("Read a.py").text == "Done."
        assert len(upstream.turns) == 2
"""
