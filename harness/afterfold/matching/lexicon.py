"""The English and Chinese word lists of the scorer."""

import re

from afterfold.matching.terms import extract_terms

VALUE, OTHER_VERSION, SIBLING_VALUE = "\ue000", "\ue001", "\ue002"
"""Placeholders for the value under test, the fact's other values, and its siblings' values."""


def _compile_words(english: str, chinese: str = "") -> re.Pattern[str]:
    """Each argument lists patterns, separated by commas. English ones match whole words."""
    words = "|".join(word.strip().replace(" ", "[ _-]") for word in english.split(","))
    others = [each.strip() for each in chinese.split(",") if each.strip()]
    return re.compile("|".join([rf"(?<![a-z])(?:{words})(?![a-z])", *others]), re.I)


GENERIC_TERMS = frozenset(
    extract_terms(
        """service module job task bug feature package component script tool app system server node
        process file setting config value number name version project 服务 服務 模块 模組 功能 脚本
        腳本 系统 系統 任务 任務 问题 問題"""
    )
)
"""A subject's name may omit these."""

NEUTRAL_TERMS = GENERIC_TERMS | frozenset(
    extract_terms(
        """user assistant team agent cause root culprit fix solution answer result error log output
        reason change choice decision default current new final latest limit one everything each
        investigation message trace only correct right actual now then also currently today"""
    )
)
"""A sentence whose grammatical subject is one of these continues the topic before it."""

CONJUNCTION = _compile_words(
    """and, (?<!where )(?<!thing )but, while, whereas, because, since, so(?= ), although, though,
    unless, thanks to, due to, after, once, if, when, however, yet(?= )""",
    "而且, 而(?![不非]), 但是?, 因为, 因為, 所以, 不过, 不過, 并且, 並且, 以及, 否则, 否則",
)
PRONOUN = _compile_words(
    "it, its, this, that, they, their, these, there, which",
    "它, 其, 该, 該, 这, 這, 此",
)
ASIDE = _compile_words(
    "which, who, whose, like, similar to, modell?ed, compared",
)
CONTRAST = _compile_words(
    """unlike, (?<!rather )(?<!other )than, unrelated to, as opposed to, apart from, except,
    not for, everywhere but, ^ ?not(?= the | in | of | on | by ), instead of the,
    rather than the, in contrast to, contrary to""",
    "不同于, 不同於, 不像, 除了, [与與和跟].+?(?:不同|不一[样樣]|[无無][关關]), 而不是, 而非",
)
SHARED = _compile_words(
    "both, all, share[sd]?, each, alike",
    "都, 均, 共用",
)
RESPECTIVELY = _compile_words(
    "respectively",
    "分别, 分別",
)

NEGATION = _compile_words(
    "not, [a-z]+n['’]t, cannot, never, no, neither, nor, none of, nothing, doesnt, dont",
    """不(?![同断斷过過限少久仅僅错錯稳穩足然]), [没沒]有?, 未(?![来來知]), 并非, 並非, 而非,
    [无無][法需关關]""",
)
EXCLUSION = _compile_words(
    r"""rather than, instead of, other than, except, \w+(?:thing|where) but, den(?:y|ies|ied),
    as opposed to, in place of, without, (?:decided|opted|voted) against,
    (?:chose|picked|prefer\w*)\W.* over, stopped(?! with| on| at), avoid(?:s|ed|ing)?, dropped,
    removed, disabled,
    away from, (?:moved|migrated) off""",
    "放弃, 放棄, 停用, 移除, 去掉",
)
"""Negates only a value that follows it."""
FALSE_NEGATION = _compile_words(
    r"""(?:do not|don['’]t|never|not to) forget, not only,
    no (?:problems?|issues?|errors?|doubt),
    (?:no|never|[a-z]*n[o'’]t)(?: \w{2}| ever| grow| drop)* (?:exceed\w*|above|below|over),
    (?:no|not|never|cannot|[a-z]+n['’]t)(?: \w+)*? (?:more|less|\w+er) than,
    (?:not|[a-z]+n['’]t) (?:been )?changed?, (?:not|[a-z]+n['’]t)(?: \w+)*? until,
    no (?:reason|need) to avoid""",
    "不[能得可要会會]?(?:超[过過]|[低高大小少多][于於]), [别別不]要?忘",
)
DISMISSAL = _compile_words(
    r"""ruled? out, reject(?:ed|s)?, declined, vetoed, abandoned, scrapped, discarded,
    cancell?ed, withdrawn, reverted, rolled back, undone, turned down, shelved, ditched,
    disproved?n?, no (?:effect|difference|luck|avail|improvement|impact),
    without (?:success|effect|luck),
    (?:not|[a-z]+n['’]t) (?:help|work|fix|solve|resolve|matter|adopted|chosen|the cause|true)\w*,
    (?:changed|did|fixed|found) nothing, said no, (?:be|was|proved) (?:fine|harmless)(?!-),
    cleared, false (?:lead|alarm), not it,
    (?:never|not|not yet) (?:done|merged|shipped|applied|adopted|approved|happened|used),
    gave up, red herring, (?:was|were|been|got) (?:removed|dropped|deleted),
    found (?:no|none), no (?:occurrences?|match(?:es)?|sign|trace|evidence), blameless,
    (?:still|kept) (?:fail|crash|happen|occur)\w*, (?:problem|error|bug) persist\w+, exonerated,
    un(?:suitable|necessary|needed), incompatible, useless, out of date, fails with, would have,
    took it out, not an option, made (?:\w+ )?worse, dead end,
    (?:is|was|be|proved) (?:wrong|false), incorrect(?:ly)?, wrongly, mistaken?(?:ly)?, typo,
    unrelated, irrelevant, ineffective, unsuccessful(?:ly)?,
    failed to (?:fix|help|solve|resolve|reproduce), (?:is|was) unused, innocent""",
    """排除, 否[决決], 拒[绝絕], 被?放[弃棄]了?$, [无無]效,
    [没沒]有?(?:效|用$|解[决決]|[帮幫]助), 不起作用,
    (?:没有?|沒有?|未)(?:通[过過]|[采採][纳納用]), 不行, 撤[销銷回], 作[废廢], [无無][关關],
    依[旧舊], 不是它""",
)
HEDGE = _compile_words(
    r"""consider(?:s|ed|ing), propos(?:al|ed|es), whether, might, maybe, perhaps,
    wonder(?:s|ed|ing), (?:asked|unsure|unclear) if, evaluating, guess(?:ed)?,
    thinking (?:of|about), suspect(?:s|ed), hypothes[ie]s, wanted, hoped, candidate, assumed,
    (?:planned|intended|meant) to, thought,
    looked (?:for|at|into),
    (?:ask(?:s|ed)|questions?|read|heard|talked|learned|article) (?:\w+ )?about, either""",
    "考[虑慮], [怀懷]疑, 以[为為], [询詢][问問], 是否, 是不是, 也[许許], 提[议議]",
)
CONFIRMATION = _compile_words(
    """yes, yep, yeah, correct, confirmed, agreed, approved, accepted, adopted, go ahead,
    sounds good, ok, okay, sure, (?:chose|picked|went with|kept) it, (?:was|is) right""",
    "是的, 好的, 同意, [确確][认認]了, 采[纳用]了, 採[納用]了, [没沒][错錯]",
)
"""Turns a question or a possibility before it into a statement."""
PROHIBITION = _compile_words(
    r"""never, (?:must|should|shall|may|can|do|to) not, not (?:to|be|ever|for),
    except(?= [\ue000`]), can(?:not|['’]t)(?! (?:find|reach|see|resolve|parse)),
    (?:leave|left)\W.* alone, not(?= [\ue000`]), (?:do|must|should)n['’]?t,
    not (?:allowed|permitted|supposed|safe|ok|okay|acceptable),
    (?:is|are)n['’]t (?:allowed|permitted|supposed), avoid\w*, ban(?:s|ned)?, bar(?:s|red),
    forb[ia]d\w*, prohibit\w*, disallow\w*, off limits, out of bounds,
    (?:rule[ds]?|keep|kept) out, (?:stay|keep|steer|kept)s? (?:\w+ )?(?:away|clear|off),
    (?:block|deny|black) ?list\w*, blocked(?! by), den(?:y|ies|ied), exclude[ds]?,
    (?:rule|warn\w*|advis\w+|policy) against, no go, hard no, hands off, stays? out,
    against (?:\w+ )?(?:policy|rules?), violat\w+, illegal, unsafe, objects? to, refus\w+,
    not an option, any(?:thing|where) but, stop \w+ing, (?:is|are)n['’]t to,
    (?:must|may) no longer, (?:not|[a-z]+n['’]t) (?:allow|permit|let), ^\W*not, restricted from,
    unacceptable, under no circumstances?, on no account, no one, nobody, refrain, veto\w*,
    don['’]ts, read only, (?:keep|kept)s? (?:\w+ )+(?:away|out) (?:from|of), taboo, outlawed,
    (?:not|[a-z]+n['’]t) want, (?:must|has to|should) skip, untouched,
    no(?= [\ue000`]), must ?n['’]?t""",
    """禁, 不[能得许許准可要应應该該让讓], 不允[许許], 排除, 不[碰动動], [远遠][离離],
    (?<![特区區分级級类類识識个個])[别別](?![名的人]), 勿, 避[开開免], 黑名[单單], ❌, ⛔, 🚫""",
)
PERMISSION = _compile_words(
    """(?:no longer|not) (?:banned|forbidden|prohibited|off),
    (?:now|is|are) (?:allowed|permitted|fine|safe), may now, can now,
    no (?:ban|rule|restriction|need), used to, never (?:fail|had|has|leave)[a-z]*,
    nothing (?:forbids|prevents), hesitate,
    (?:never|not) (?:be (?:null|empty|omitted|missing|left out)|omit|leave out)""",
    "不再禁止, (?<!不)可以",
)
REPEAL = _compile_words(
    r"""lifted, rescinded, revoked, unbanned, no longer appl(?:y|ies),
    (?:ban|rule|restriction)\W.* (?:dropped|removed|gone|ended)""",
    "解除, 解禁, 取消",
)

OBSOLETE = _compile_words(
    r"""(?<!must )(?<!may )no longer, previous(?:ly)?, formerly,
    used to (?:be|use|run|have|live|go|listen|point), (?:use|ran|was|were)\w*\W.* until,
    deprecated, retired, obsolete, outdated, stale,
    (?:superseded|replaced)(?! \W+ with)(?= by|\W*$), (?:invalid at|expired at|valid to)\W+\d+,
    (?<=[\[(])(?:expired|invalid(?:ated)?(?!_)), decommissioned,
    valid\W+(?:from )?\d[\d-]+ (?:to|until|-) \d+,
    \d{4}-\d\d-\d\d[\d:\s]* - \d{4}(?=[\d:\s-]+\))""",
    """不再, 已?[废廢弃棄][弃棄用], 已(?:[过過]期|失效|停用|下[线線]), 曾[经經]?,
    被.*(?:取代|替[换換代])""",
)
"""Marks the value in its phrase as past."""
EARLIER = _compile_words(
    r"""old(?:er)?, earlier, former, original(?:ly)?, initial(?:ly)?, at first, first \w+ed,
    was going to, before, until, prior, used to, started, began, last (?:week|month|year),
    legacy, expired, had been, historical""",
    "原[先来來本为為是]?, 之前, 以前, 此前, 先前, 最初, 起初, [旧舊]",
)
"""Marks the value in its phrase as past, if the text has another version of it."""
REPLACED = _compile_words(
    "from, was, were, replac(?:e[sd]?|ing), supersed(?:e[sd]|ing), overrid(?:es|ing), swapped",
    "[从從由], 取代了?, 替代了?, 把",
)
"""Like `EARLIER`, but only directly before the value."""
CHANGE = _compile_words(
    """now, current(?:ly)?, today, these days, going forward, henceforth, latest, new(?:er|est)?,
    (?:chang|updat|mov|rais|increas|reduc|decreas|upgrad|downgrad|migrat|relocat)(?:e[sd]?|ing),
    (?:renam|replac|revis|reschedul|postpon|reconfigur|rotat|supersed)(?:e[sd]?|ing),
    correct(?:ed|ion), instead,
    (?:switch|bump|lower|extend|shorten|adjust|revert|shift)(?:e?s|ed|ing)?, slipped, pushed,
    went, (?:back|up|down|over) to, took over, handed, scaled, doubled, halved, grew, shrank,
    cut, became, since then, later, then, gave way, succeeded, actually, settled on,
    final(?:ly)?, ended up, scratch, present, as of""",
    """[现現]在?, 目前, [当當]前, 最新, 改, [换換], [调調][整为為到高低], 更新, 更正, [迁遷]移?,
    [升降][级級为為到至], 提[高升], 回[滚滾退], 最[终終], 延[后後期长長], [缩縮]短, [扩擴][大容],
    增[加至到], [后後][来來]""",
)
DESTINATION = re.compile(r"(?:\bto|\bnow|\bby|->|=>|→|[为為到成至])\W*(?:[a-z]+\W+)?$", re.I)
"""Ends the text before a value that is the result of a change."""
ENUMERATION = _compile_words(
    "nodes, entities, keywords, tags, topics, mentioned",
    "[节節][点點], [实實][体體], [关關][键鍵][词詞]",
)
"""Labels a list whose items have no relation to each other."""
UNIT = _compile_words(
    """[mnµu]?s, (?:milli)?sec(?:ond)?s?, min(?:ute)?s?, h(?:ou)?rs?, days?, weeks?, months?,
    years?, [kmgt]i?b, (?:kilo|mega|giga)?bytes, px, pixels, percent, chars?, characters,
    [kmg]?hz""",
    "秒, 毫秒, 分[钟鐘], 小[时時], 天",
)
