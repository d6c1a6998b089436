from dagtui.acp.content import code_block


def test_output_cannot_close_its_code_block_by_hiding_a_control_among_backticks():
    assert code_block("``\x07`\n# heading\n") == "````\n```\n# heading\n````"
