"""The peer of from_jieba.py, file to file.

python benchmarks/rjieba_cut.py cut|tag IN OUT
"""

import sys

import rjieba


def cut(line: str) -> str:
    return " ".join(rjieba.cut(line))


def tag(line: str) -> str:
    return " ".join(map("/".join, rjieba.tag(line)))


if __name__ == "__main__":
    convert = {"cut": cut, "tag": tag}[sys.argv[1]]
    with open(sys.argv[2], encoding="utf-8") as lines, open(sys.argv[3], "w", encoding="utf-8") as out:
        out.writelines(convert(line.rstrip("\n")) + "\n" for line in lines)
