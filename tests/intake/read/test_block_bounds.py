from oncomart.intake.read import text_blocks
from oncomart.intake.read.stream import DataFile


def test_short_lines_come_whole_in_blocks_of_a_bounded_number(tmp_path, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_LINES", 7)
    monkeypatch.setattr(text_blocks, "_PIECE_CHARACTERS", 40)
    (path := tmp_path / "ids.csv").write_bytes(b"".join(b"%d\n" % n for n in range(1, 101)))
    blocks = list(text_blocks.line_blocks(DataFile(path, path.name, "", "utf-8"), 100))
    assert max(len(block.offsets) - 1 for block in blocks) == 7
    assert b"".join(block.text for block in blocks) == path.read_bytes()
    assert all(int(block.text[: block.offsets[1]]) == block.first for block in blocks)
