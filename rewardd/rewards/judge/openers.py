"""Recognises text with no content. Judges often pay a lone ":" or "Solution", as if the right answer had followed."""

import re
import unicodedata

# A clause says nothing if it has a word of the first set, and no word that is in neither.
_ANNOUNCING = frozenset(
    """answer answers solution solutions solve solving solved step steps stepwise thought thoughts think thinking
    reason reasoning process explanation explain analysis analyze analyse approach working calculation calculate
    proof result response conclusion problem question let okay ok alright sure certainly well hmm here begin start
    respuesta solución resolver resolvamos resolvámoslo paso pasos razonamiento pensamiento pensemos explicación vamos
    resposta solução resolução passo raciocínio risposta soluzione risolviamo ragionamento spiegazione
    réponse résolvons résoudre résolution étape étapes raisonnement réflexion réfléchissons explication voici
    antwort lösung lösungsweg lösen schritt gedankengang denkprozess erklärung antwoord oplossing stap svar lösning
    odpowiedź rozwiązanie krok řešení megoldás soluție ratkaisu λύση απάντηση cevap yanıt çözüm adım çözelim
    ответ решение решим решать шаг шагом пошагово шагам рассуждение объяснение відповідь розв язання язок
    jawaban solusi penyelesaian langkah giải đáp bước الحل حل الجواب الإجابة خطوة لنحل پاسخ פתרון תשובה
    हल उत्तर समाधान चरण সমাধান উত্তর คำตอบ วิธีทำ เฉลย
    풀이 해설 정답 답 답변 해답 해결 해결책 단계별로""".casefold().split()
)
_JOINING = frozenset(
    """a an the this that it its my our your i we me us you s ll m re is are be will would can shall should need must
    want going have to of by for with in on at as and so now then first next final full detailed mental correct right
    go do see try look take work break down through out about carefully together below follows following given one
    el la lo los este esto esta es de del proceso problema o isso os il questo dopo per le ce cela ceci par processus
    problème est die der das dieses diese ist wir uns lass lasst lassen sie für aufgabe voor po kroku bu
    давайте давай эту это задачу за по ход мыслей demi lời án bài từng hãy này دعنا دعونا هذه المسألة بخطوة
    आइए इसे इस को दर करें 이 문제를 풀어 봅시다 보겠습니다 풀어봅시다""".casefold().split()
)
# Chinese and Japanese put no spaces between words, so theirs are found inside a run of letters.
_UNSPACED = re.compile(
    "(?P<announcing>解(?:答|析|法|説|说|释|题|題|决方案|決策|决|決|き方|きましょう|いて|く)?|答(?:案|え)?|回答|思(?:考|路)|分析"
    "|推理|[过過]程|步[骤驟]|[逐一]步|かいせつ|かいとう|こたえ|ステップ|考え(?:方|ましょう)?|手順|段階的)"
    "|[让讓]|我[们們]?|[来來]|[这這][个個道]?|[问問]?[题題]|如下|首先|好的|一下|最[终終]|正[确確]|[是为的地吧]"
    "|この|問題|プロセス|バイ|ずつ|順を追って|[いみ]き?ましょう|[をではに一歩]"
)
# A plan says nothing, whatever it is a plan for.
_PLAN = re.compile(
    r"^\W*(?:(?:okay|ok|so|now|first|sure|alright|well)\W+){0,3}"
    r"(?:let['’]?s|let (?:us|me)|(?:we|i)(?: need to| will| must|['’]ll)|to) "
    r"(?:\w+ )?(?:solve|think|find|work|break|analy[sz]e|start|begin|calculate|compute|determine|figure|tackle)\b"
    r"|step[ -]by[ -]step"
)
_CLAIM = re.compile(r"[\d=]|\b(?:is|are|was|were|gives?|gets?|it['’]s)\b")
_MARKUP = re.compile(
    r"</?[a-z_|][\w|]{1,30}>|\\(?:text\w{0,4}|math[a-z]{2}|boxed|q?quad|[lc]?dots|left|right|displaystyle)\b"
    r"|\bstep \d{1,2}(?=\s*[:.)]|\W*\Z)"
)
_CLAUSE = re.compile(r"[^.!?:;。\n]+")
# `\w` leaves out the vowel signs of Indic scripts and Thai.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0e7f∞∅])+")
_LONGEST_HEADING = 80  # characters


def says_nothing(text: str) -> bool:
    """Whether the text is only punctuation, markup and words that announce an answer."""
    plain = _MARKUP.sub(" ", folded(text)).strip()
    # In any language, a short line that ends in a colon leads up to something that never came.
    if len(plain) <= _LONGEST_HEADING and re.fullmatch(r"[^\d\n:.]*:\W*", plain):
        return True
    return all(_is_opener(clause[0]) for clause in _CLAUSE.finditer(plain))


def folded(text: str) -> str:
    """In lower case, with plain forms for wide and styled letters, and without invisible characters."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).casefold()
    return text.translate({ord(char): None for char in set(text) if unicodedata.category(char) == "Cf"})


def words_of(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def _is_opener(clause: str) -> bool:
    if _PLAN.search(clause) and not _CLAIM.search(clause):
        return True
    words = _WORD.findall(clause)
    if words and len(words[-1]) == 1 and words[-1].isascii():  # "Solution A" names a choice.
        return False
    distinct = set(words)
    if any(_UNSPACED.sub("", word) for word in distinct - _ANNOUNCING - _JOINING):
        return False
    unspaced = (part["announcing"] for word in distinct for part in _UNSPACED.finditer(word))
    return not words or bool(distinct & _ANNOUNCING) or any(unspaced)
