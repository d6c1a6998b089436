"""What a run does while its model's transport is still loading."""

import pytest

from dagtui.tools.mcp.servers import McpServers
from tests.support.scripted import ScriptedModels, plan, step, written


@pytest.mark.parametrize("from_file", [False, True])
async def test_mcp_servers_start_before_the_model_is_waited_for(from_file, trial, monkeypatch):
    order = []

    class Loading(ScriptedModels):
        async def describe(self, role):
            order.append("model")
            return await super().describe(role)

    monkeypatch.setattr(McpServers, "start", lambda _: order.append("servers"))
    t = trial(models=Loading({"plan": plan(step("a"))}))
    await t.session.start("Go", plan=written(step("a")) if from_file else None)
    assert order[:2] == ["servers", "model"] and order.count("servers") == 1
