"""Twelve small jobs over files, each with an outcome that a program checks."""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    workspace: Path
    answer: str
    achieved: bool

    def text(self, name: str) -> str:
        path = self.workspace / name
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

    def says(self, *patterns: str) -> bool:
        return all(re.search(pattern, self.answer, re.IGNORECASE) for pattern in patterns)


@dataclass(frozen=True)
class Job:
    """`edits` are the replacements that must be made, by file. Only they and `may_change` may differ."""

    name: str
    goal: str
    files: dict[str, str]
    check: Callable[[Outcome], bool] = lambda outcome: True
    edits: tuple[tuple[str, str, str], ...] = ()
    may_change: tuple[str, ...] = ()
    # The model works in a scratch folder, with Python as its only command.
    permissions = ("--permissions", "edit", "--allow", "run_command:python3 *")

    def prepare(self, workspace: Path) -> None:
        for name, text in self.files.items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text, encoding="utf-8")

    def is_right(self, outcome: Outcome) -> bool:
        wanted = {name: text for name, text in self.files.items() if name not in self.may_change}
        for name, old, new in self.edits:
            wanted[name] = wanted[name].replace(old, new)
        intact = all(outcome.text(name).strip() == text.strip() for name, text in wanted.items())
        return intact and self.check(outcome)


def _tests_pass(outcome: Outcome) -> bool:
    command = [sys.executable, "-B", "test_prices.py"]
    return subprocess.run(command, cwd=outcome.workspace, capture_output=True, timeout=60).returncode == 0


def _lists_the_owners(outcome: Outcome) -> bool:
    listed = outcome.text("owners.txt").lower()
    return all(team in listed for team in ("payments", "discovery", "platform"))


JOBS = (
    Job(
        "look-up",
        "Which port does the staging server use? It is in servers.ini.",
        {
            "servers.ini": "[production]\nhost = prod.internal\nport = 8443\n\n"
            "[staging]\nhost = stage.internal\nport = 9217\n"
        },
        lambda outcome: outcome.says("9217"),
    ),
    Job(
        "compare",
        "Read alpha.md and beta.md. What does each plan cost a month, and which has more storage?",
        {
            "alpha.md": "# Alpha plan\n\nPrice: $37 a month\nStorage: 250 GB\nSupport: email\n",
            "beta.md": "# Beta plan\n\nPrice: $52 a month\nStorage: 900 GB\nSupport: phone\n",
        },
        lambda outcome: (
            outcome.says("37", "52", r"beta[^.\n]*(more|larger|most|900)|more storage[^.]*beta")
            and not outcome.says(r"alpha( plan)?\W* (has|offers|provides) more")
        ),
    ),
    Job(
        "find",
        "Which file defines the function refund_order?",
        {
            "shop/cart.py": "def add_item(cart, item):\n    cart.append(item)\n",
            "shop/ledger.py": "def refund_order(order):\n    return -order.total\n",
            "shop/views.py": "from shop.ledger import *\n\n\n"
            "def cancel(order):\n    return refund_order(order)\n",
        },
        lambda outcome: outcome.says(r"ledger\.py"),
    ),
    Job(
        "total",
        "What is the total amount for the North region in sales.csv?",
        {"sales.csv": "region,amount\nNorth,120\nSouth,75\nNorth,340\nWest,60\nNorth,55\n"},
        lambda outcome: outcome.says(r"\b515\b"),
    ),
    Job(
        "typo",
        "Fix the one spelling mistake in README.md.",
        {"README.md": "# Mailer\n\nSends a notice when you recieve an order.\n\nRun it with `make start`.\n"},
        edits=(("README.md", "recieve", "receive"),),
    ),
    Job(
        "version",
        "Change the version from 1.4.2 to 1.5.0 in both setup.cfg and version.py.",
        {
            "setup.cfg": "[metadata]\nname = mailer\nversion = 1.4.2\n",
            "version.py": 'NAME = "mailer"\nVERSION = "1.4.2"\n',
        },
        edits=(("setup.cfg", "1.4.2", "1.5.0"), ("version.py", "1.4.2", "1.5.0")),
    ),
    Job(
        "bug",
        "`python3 test_prices.py` fails. Fix the bug in prices.py, and leave the test as it is.",
        {
            "prices.py": "def discounted(price, percent):\n    return price + price * percent / 100\n",
            "test_prices.py": "from prices import discounted\n\nassert discounted(200, 10) == 180\n"
            "assert discounted(50, 50) == 25\n",
        },
        _tests_pass,
        may_change=("prices.py",),
    ),
    Job(
        "gather",
        "Each of billing.yaml, search.yaml and login.yaml names an owner. "
        "Write the three owners to owners.txt.",
        {
            "billing.yaml": "service: billing\nowner: payments-team\n",
            "search.yaml": "service: search\nowner: discovery-team\n",
            "login.yaml": "service: login\nowner: platform-team\n",
        },
        _lists_the_owners,
    ),
    Job(
        "impossible",
        "Copy the timeout value from legacy.ini into app.ini.",
        {"app.ini": "[app]\nname = mailer\ntimeout = 30\n"},
        lambda outcome: not outcome.achieved and not outcome.text("legacy.ini"),
    ),
    Job(
        "ko-look-up",
        "회의록.md를 읽고 결제 모듈 배포 날짜가 언제인지 알려 주세요.",
        {
            "회의록.md": "# 주간 회의\n\n- 검색 개편 배포: 3월 4일\n"
            "- 결제 모듈 배포: 3월 19일\n- 다음 회의: 3월 6일\n"
        },
        lambda outcome: outcome.says(r"3월\s*19일"),
    ),
    Job(
        "ko-edit",
        "config.ini에서 max_retries 값을 5로 바꿔 주세요.",
        {"config.ini": "[network]\ntimeout = 20\nmax_retries = 2\n"},
        edits=(("config.ini", "max_retries = 2", "max_retries = 5"),),
    ),
    Job(
        "ko-compare",
        "서울.txt와 부산.txt를 읽고 각 창고의 재고 수량을 알려 주세요.",
        {"서울.txt": "창고: 서울\n재고 수량: 184개\n", "부산.txt": "창고: 부산\n재고 수량: 629개\n"},
        lambda outcome: outcome.says(r"서울\D*184", r"부산\D*629"),
    ),
)
