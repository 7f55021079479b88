"""Where one Chinese name ends and the next starts, in a corpus that cuts each after its family name."""

from collections.abc import Sequence

LONGEST_GIVEN = 2  # characters

# Any single character may be a family name. Of longer words only these are, in simplified or traditional characters.
_TWO_CHARACTERS = """
    欧阳 司马 诸葛 上官 司徒 皇甫 令狐 夏侯 慕容 东方 西门 南宫 尉迟 公孙 长孙 宇文 端木 申屠 呼延 独孤 轩辕
    司空 闻人 赫连 澹台 淳于 鲜于 濮阳 钟离 太史 万俟 拓跋 完颜 耶律 闾丘 东郭 百里 宗政
    歐陽 司馬 諸葛 東方 西門 南宮 尉遲 公孫 長孫 獨孤 軒轅 聞人 赫連 澹臺 鮮于 濮陽 鍾離 完顏 閭丘 東郭
"""
_LONG_FAMILY_NAMES = frozenset(_TWO_CHARACTERS.split())
_COMMON = frozenset(
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢姚沈钟"
    "姜崔谭陆范汪廖石金韦贾夏方邹熊白孟秦邱侯江尹薛雷劉陳楊黃趙吳孫馬羅鄭謝許韓鄧馮蔣葉蘇呂盧鍾譚陸韋賈鄒張"
)


def continues_name(words: Sequence[str], start: int, index: int) -> bool:
    """Say whether a word of a person's name belongs with those from `start` up to it."""
    word = words[index]
    if len(word) > LONGEST_GIVEN or not _is_family_name(words[start]):
        return False
    if index == start + 1:
        return True
    # A married woman may have her husband's family name before her own, as 陈 方 安生 has.
    return index == start + 2 and words[start + 1] in _COMMON and not _is_family_name(word)


def _is_family_name(word: str) -> bool:
    return len(word) == 1 or word in _LONG_FAMILY_NAMES
