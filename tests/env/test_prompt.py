import pytest
from hypothesis import given

from durak_env import Game, IllegalMove, Rules
from tests.helpers import DATA, any_rules, midgame, position, seeds

TAKEN = ["attack 7D", "take", "pass"]
DEFENDING = ["7D 8C KC", "9D KD 7S"], ["attack 7D"]


def view_of(hands, moves):
    game = position(*hands, moves=moves)
    return game.view(game.to_move)


def prompts():
    odd = Rules(4, 24, teams=True, show_trump=True, multi_card_lead=True, hand_size=4)
    few = Rules.preset("podkidnoy", players=3, throw_in="neighbours")
    views = [view_of(*DEFENDING)]
    for rules, moves in [(Rules.preset("classic"), 0), (odd, 14), (few, 9)]:
        game = Game(rules, seed=1)
        for _ in range(moves):
            game.play(game.legal_moves()[0])
        views.append(game.view(game.to_move))
    return "".join(f"{view.prompt()}\n{'=' * 40}\n" for view in views)


def test_the_prompt_of_this_version_never_changes():
    assert prompts() == (DATA / "prompt-v1.txt").read_text()


def test_the_prompt_shows_what_is_known_of_another_hand_and_no_more():
    game = position("7D 8D", "6C 6H", stock="KC QC JC TC 9C 8C 7C KH QH AS", moves=TAKEN)
    assert "Seat 1 (opponent) holds 6 cards: 7D ?? ?? ?? ?? ??." in game.view(0).prompt()
    assert "Seat 0 (opponent) holds 2 cards: 8C KC." in view_of(*DEFENDING).prompt()


@given(any_rules(), seeds)
def test_each_legal_move_is_in_the_prompt_and_reads_as_itself(rules, seed):
    game = midgame(rules, seed)
    view = game.view(game.to_move)
    assert f"Your legal moves: {', '.join(view.legal_moves())}." in view.prompt()
    for move in view.legal_moves():
        assert view.read_move(move) == view.read_move(f"Hmm.\nMove: {move.lower()}") == move


@pytest.mark.parametrize(
    "answer",
    [
        "beat 9D",
        "**Beat 9♦️**.",
        "`beat 7D with 9D`",
        '"beat nine of diamonds"',
        "```text\nbeat 9D\n```",
        "I could take, or beat KD.\n\nMove: beat 9D\n",
        "Hmm.\r\n```\r\nMOVE:beat 9d!\r\n```\r\n",
        "Hmm.\n**Move:** beat 9D",
        "Hmm.\n**Move**: *beat 9D*\n\n---",
        "Hmm.\n<b>Move:</b> 'beat девятка бубен'.<|im_end|>",
        "Move: take\nOn second thought:\n### **Final answer: beat 9D**",
        "Hmm.\nFinal Answer: Move: beat 9D",
        "Hmm.\n<answer>\nMove: beat 9D\n</answer>",
        "<think>\nMove: take\n</think>beat 9D",
        "[THINK]Move: take[/THINK]Move: beat 9D",
        "take?</think><answer>beat 9D</answer>",
        "<|channel>thought\nMove: take\nNo, the nine.<channel|>Move: beat 9D",
        "<|channel|>analysis<|message|>take<|end|><|channel|>final<|message|>beat 9D<|return|>",
        "Taking fails.\n\\boxed{beat 9D}",
        "Taking fails.\n\\[\n\\boxed{\\text{beat } 9\\diamondsuit}\n\\]",
        "Taking fails.\nFinal answer: $\\boxed{\\text{Move: beat\\ 9D}}$.",
        '{"move": "beat 9D"}',
        'Hmm.\n{"Move": "beat 9D", "why": "If I take, I lose."}',
        'Here:\n```json\n{\n  "no": {\n    "move": "take"\n  },\n  "move": "beat 9D"\n}\n```',
    ],
)
def test_a_move_is_read_if_it_stands_alone_or_ends_the_answer_in_a_fixed_form(answer):
    assert view_of(*DEFENDING).read_move(answer) == "beat 9D"


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "9D",
        "take?",
        "I will not take.",
        "I am unsure which move to take.",
        "I could take, but I will beat 9D.",
        "beat 9D or take",
        "beat 9D\nbeat KD\ntake",
        "The worst of all would be:\n**take**",
        "Вариант beat 9D плох, поэтому беру.\nХод: взять",
        "Move: take\nWait, no. I'll beat 9D.",
        "Move: take\nOn second thought that loses.\n👉 Move: beat 9D",
        "Move: take\nMove:",
        "Move: resign\nThe only other try was beat KD.",
        "Move: take. No: beat 9D",
        "Move: play 9D (alternative: take)",
        "Move: beat 9D, KD",
        "Move: beat 9D/KD",
        "Move: beat 1D",
        "Move: take 7D with 9D",
        "Move: ~~take~~",
        "Move: <s>take</s>",
        "Bad move: take",
        "I play the nine.\n❌ Move: take",
        "Options:\n* Move: beat 9D\n* Move: take",
        "Options:\n1. Move: beat 9D\n2. Move: take",
        "You wrote:\n> Move: take",
        "<think>\nMove: take",
        "<|channel>thought\nMove: take",
        "Move: take\n<think>No, the nine.",
        "Move: take\n<think>No, the nine.</think>",
        "\\boxed{take} or \\boxed{beat 9D}",
        "It is not \\boxed{take}",
        "\\boxed{\\cancel{take}}",
        '{"move": "transfer 7", "alternative": "take"}',
        '{"move": "take", "final_move": "beat 9D"}',
        '{"move": "take", "move": "resign"}',
        '{"rejected": "take"}',
        '{"move": ["take", "beat 9D"]}',
        '[["move", "take"]]',
        '[\n{"move": "beat 9D"},\n{"move": "take"}\n]',
        '{\n  "rejected": {\n    "move": "take"\n  }\n}',
        '{"move": "take"}\nNo, that loses.',
    ],
)
def test_any_other_answer_is_refused_and_told_how_to_answer(answer):
    with pytest.raises(ValueError, match='must end with a line that holds only "Move:"'):
        view_of(*DEFENDING).read_move(answer)


@pytest.mark.parametrize(
    "piece", ['{"a":', "[", "\\boxed{", "<think>", "<|", "Move: ", " ", "\n", "\u0301\u0316", "`"]
)
def test_a_long_or_deeply_nested_answer_gets_a_short_refusal(piece):
    with pytest.raises(ValueError, match=r"^the answer must .{,80}$"):
        view_of(*DEFENDING).read_move(f"{piece * 100_000}beat 9D with")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("beat 9D is possible.\nMove: beat AD", "does not hold AD"),
        ("beat 8C with 9D", "8C is not an unbeaten card"),
        (None, "an answer is text"),
    ],
)
def test_an_unusable_move_gets_its_reason(answer, reason):
    with pytest.raises(ValueError, match=reason):
        view_of(*DEFENDING).read_move(answer)


def test_only_the_seat_to_move_has_a_move():
    game = position(*DEFENDING[0], moves=DEFENDING[1])
    assert game.view(0).prompt().endswith("It is seat 1's turn, so you have no move now.")
    with pytest.raises(ValueError, match="seat 1's turn"):
        game.view(0).read_move("take")
    with pytest.raises(IllegalMove, match="is defending"):
        game.view(1).read_move("Pass!")
