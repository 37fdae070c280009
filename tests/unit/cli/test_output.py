from junkward.cli.output import print_table


def test_table_aligns_double_width_characters(capsys):
    print_table(["subject", "id"], [["免费发票", "1"], ["invoice", "2"]])
    assert capsys.readouterr().out == "subject   id\n免费发票  1\ninvoice   2\n"
