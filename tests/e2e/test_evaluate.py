import csv
import re
from datetime import timedelta


def test_replay_scores_as_train_and_classify_do_and_changes_no_state(
    trained_installation, empty_installation, corpus_index, tmp_path
):
    def read_state_files():
        names = ("junkward.db", "model-shared.npz")
        return [(trained_installation.directory / name).read_bytes() for name in names]

    original, results_path, plot_path = read_state_files(), tmp_path / "r.csv", tmp_path / "p.png"
    runs = trained_installation.run_json(
        "evaluate", corpus_index, "--results", results_path, "--plot", plot_path
    )
    message_counts = {run["run"]: run["spam"] + run["ham"] for run in runs}
    assert list(message_counts.items()) == [("clean", 200), ("as-used", 200), ("noisy", 200)]
    assert read_state_files() == original
    assert plot_path.read_bytes().startswith(b"\x89PNG")
    files = sorted((corpus_index.parent / "data").iterdir())
    ham_files = [path for index, path in enumerate(files[:100]) if index % 3]
    empty_installation.run_command("train", "--spam", *files[:100:3], "--ham", *ham_files)
    replay_scores = [
        float(row["score"]) for row in csv.DictReader(results_path.read_text().splitlines())
    ]
    results = empty_installation.run_json("classify", *files[100:200])
    assert replay_scores[:100] == [result["score"] for result in results]


def test_paper_experiment_compares_five_estimators(empty_installation, corpus_index):
    rows = empty_installation.run_json(
        "evaluate", corpus_index, "--experiment", "paper", "--folds", "3"
    )
    expected = ["BRODS as in the paper", "SVM", "Naive Bayes", "Graham", "junkward"]
    assert [row["run"] for row in rows] == expected
    assert min(row["accuracy"] for row in rows) > 95


def test_slides_experiment_tests_on_the_remaining_messages(empty_installation, corpus_index):
    options = ["--experiment", "slides", "--first", "60", "200", "--threshold", "cv"]
    rows = empty_installation.run_json("evaluate", corpus_index, *options)
    assert [(row["spam"] + row["ham"], row["precision"]) for row in rows] == [
        (240, 100),
        (100, 100),
    ]


def test_invalid_index_line_is_named(empty_installation, corpus_index):
    path = corpus_index.with_name("invalid")
    path.write_text("spam data/00000.eml\nspma data/00001.eml\n")
    assert "line 2" in empty_installation.run_command("evaluate", path, status=2).stderr


def test_backtest_is_read_only_and_names_its_false_positives(
    empty_installation, imap_user, proxy, samples
):
    for day in range(80, 0, -1):
        imap_user.append_message(samples.create_spam(day), "Junk", age=timedelta(day))
        imap_user.append_message(samples.create_ham(day), "Archive", age=timedelta(day))
    imap_user.append_message(samples.create_spam(Subject="A requested offer"), "Archive")
    (result,) = empty_installation.add_account(imap_user, proxy).run_json("evaluate")
    assert [item["subject"] for item in result["would_have_moved"]] == ["A requested offer"]
    assert result["missed"] < result["spam"] / 2
    assert result["first_time_lost"] == 1 < result["first_time_ham"] < result["ham"]
    assert not proxy.find_commands("^(SELECT|APPEND|CREATE)|STORE|MOVE|COPY")
    assert not (empty_installation.directory / "junkward.db").exists()


def test_backtest_says_when_it_has_too_little_mail(empty_installation, imap_user, samples):
    imap_user.append_messages([samples.create_ham(index) for index in range(80)], "Archive")
    report = empty_installation.add_account(imap_user).run_command("evaluate").stdout
    assert "too little spam to tell" in report
    assert "moved 0 of 70 ham.\n" in report
    assert re.search(r"0 of \d+ ham from first-time senders. That is too little", report)
