"""The word lists. They only weigh a value that looks like a credential: a language that they lack errs to doubt."""

import re


def _any_of(stems: str, whole: str) -> re.Pattern[str]:
    """In lower-case text: a stem anywhere, as in a compound, or a short word on its own. `_` stands for a space."""
    anywhere, alone = ("|".join(words.split()).replace("_", r"[\s_-]?") for words in (stems, whole))
    return re.compile(rf"{anywhere}|(?<![^\W\d_])(?:{alone})(?![^\W\d_])")


def _set_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


PASSWORD = _any_of(
    """pass_word passwd pass_phrase passcode passw[oö]rt kennw[oö]rt zugangsdaten mots?_de_passe contrase[nñ]a
    contrasenya senha palavra_passe wachtwoord l[oö]senord passord adgangskode kodeord lykilor salasan has[lł][oaem]
    jelsz[oóa] [sş]ifre lozink slaptažod парол лозинк κωδικ 密码 密碼 口令 パスワード 暗証 비밀번호 암호 비번
    סיסמ كلمة_(ال)?(مرور|سر) رمز گذرواژه पासवर्ड পাসওয়ার্ড รหัสผ่าน mật_khẩu kata_(sandi|laluan) credential""",
    r"pwd? psw mdp creds clave hesl[oaem]+ gesl[oa] parol[aăeei]\w* parool\w* sandi",
)
# After these, noise is in doubt, but a word with a number is not.
ACCESS = _any_of(
    """secret token api_key log(ged)?_(in|on) sign(ed)?_in authenticat authoriz unlock decrypt schlüssel geheim anmeld
    einlogg zugang jeton ключ токен секрет логин 密钥 密鑰 令牌 登录 トークン キー 토큰""",
    """pass keys? auth admin root sudo ssh vpn wi_fi wlan account user(name)? access connect
    cl[eé] chave chiave llave klucz""",
)
# What else a random value can be.
LABEL = _any_of(
    """identifi commit checksum fingerprint release version branch bucket prefix suffix namespace revision kennung
    bezeichn nombre назван называ идентиф ветк коммит 名称 名字 名为 名為 分支 编号 版本 名前 ブランチ 이름""",
    """ids? uuid sha\\d* hash(es)? digest etag (re|code|host|file|nick)?nam(e|es|ed|ing) call(ed)? label tag(ged)?
    slug title build job run trace request order ticket issue code_?word marker queue topic table column flag pod
    container image cluster tenant project folder directory file function class variable model seed sku serial nonce
    reference ref video nom nome naam namn nazwa llama appelle hei(ß|ss)t nenne\\w*""",
)
# English and German, for which these lists are full enough that the lack of a word says something.
KNOWN_LANGUAGE = _any_of(
    "it's",
    """the and with this that should use are our please from will not has have its must
    und wir ist für nicht wird soll bitte eine?n? auf""",
)
# In those two, a value after these has no noun that says what it is.
UNNAMED = re.compile(
    r"(?:^|\b(?:use|using|try|with|enter|type|here|it|it's|(?:it|that|one) (?:is|to)|and"
    r"|nimm|nutze|verwende|probiere?|mit|hier|es (?:ist|lautet))"
    r"|[:/]|\bpass|(?:token|secret)\b.* (?:is|ist|lautet))\W*\Z"
)

# The words of a variable's name.
PASSWORD_NAMES = _set_of(
    """password passwd passphrase passcode pass pwd pw psw psk passwort kennwort senha contrasena motdepasse passe mdp
    wachtwoord losenord haslo parola parol sifre salasana"""
)
TOKEN_NAMES = _set_of("secret token auth credential credentials creds")
CREDENTIAL_KEYS = _set_of(
    "api access secret private auth signing encryption master subscription license licence app client service"
)
# Before such a word, these make the name something else: `next_page_token`.
OTHER_KINDS = _set_of(
    """public pub publishable cache idempotency primary foreign sort partition page next continuation bos eos unk pad
    first second third single by"""
)
# Before it, these make it an event or a control, whose value has to look like a password: `RESET_PASSWORD`.
ACTIONS = _set_of("reset forgot change update show hide toggle invalid wrong bad has is require")
# After it, these change nothing.
STAGES = _set_of("prod production staging stage dev development test qa local live old new")
# After it, these make it a fact about the credential: `PASSWORD_FILE`.
ABOUT = _set_of(
    """file path dir url uri endpoint name id ids type length len min max size count limit field input label hint policy
    regex pattern reset hasher algorithm alg method mode provider backend env var header prefix expiry expires ttl
    timeout lifetime error message text title placeholder arn ref version code format encoding user username host
    domain rounds strength required enabled"""
)
# Words that stand where a password does, as in examples and defaults, and are ordinary words elsewhere.
NO_PASSWORDS = _set_of(
    """password postgres postgresql rabbitmq keycloak minioadmin wordpress database development production default
    something anything nothing optional required expire random bcrypt scrypt"""
)
# Words and abbreviations of code that can't be told from noise by their syllables.
SHORT_WORDS = _set_of(
    """id db to is of on in at by as or if ok ui io os js ts py api url uri http https html xml json jwt sql mysql css
    csv pdf png jpg svg utf sha aes rsa md tls ssl ssh tcp udp dns cpu gpu rtx aws gcp sdk cli npm src tmp cfg ctx
    msg str int uint ptr std cmd req res err arg args get set add new max min key app web env dev pro for has the
    pbkdf hmac ecdsa oauth pkcs gguf llm gpt qwen nginx grpc xlsx docx ipv httpx rgb ctrl"""
)
