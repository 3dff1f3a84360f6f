"""Model-labelled shapes that share no name, syntax or sentence with `tuning`, and on which no rule was improved.

Keep it so, or their figure means nothing.
"""

import string

from bench.secrets.shapes import ALNUM, HEX, Part, drawn, joined, lines, mixed

NAMES = """
MARIADB_ROOT_PASSWORD IMAP_PASS_WORK cache.password TWILIO_AUTH_TOKEN NEXTAUTH_SECRET servicePwd ADMIN_PW_STAGE
ALGOLIA_API_KEY_ADMIN consumerSecret DEPLOY_TOKEN_US NEO4J_PASSWORD bind_passwd GPG_PASSPHRASE SECRET_KEY_BASE
db_password_replica S3_ACCESS_KEY x-auth-token MASTER_KEY ORACLE_PWD userPasswort
"""
ASSIGNMENTS = r"""
readonly NAME='VALUE'
env NAME=VALUE npm start
set -gx NAME VALUE
val NAME = "VALUE"
static const char *NAME = "VALUE";
$NAME = 'VALUE';
:NAME => "VALUE",
NAME: "VALUE"  # from the vault
[database]⏎NAME = VALUE⏎pool = 5
settings['NAME'] = 'VALUE'
ENV NAME="VALUE"
ENV.fetch("NAME", "VALUE")
map.put("NAME", "VALUE");
fly secrets set NAME=VALUE
echo "NAME=VALUE" >> .env
> NAME: VALUE
NAME: Final = "VALUE"
./run.sh --NAME=VALUE
curl -d 'NAME=VALUE' https://example.com/session
{"Name": "NAME", "Value": "VALUE"}
"""
PLACES = r"""
DATABASE_URL=mysql://root:VALUE@127.0.0.1/shop
imaps://ann@example.org:VALUE@imap.example.org
pip install --index-url https://build:VALUE@pkgs.example.com/simple shop
clickhouse://default:VALUE@{host}:9000
ftp://up-load:VALUE@files.example.com
mysqladmin --host db -u root -pVALUE status
create role ro login password 'VALUE';
GRANT ALL ON shop.* TO app IDENTIFIED BY "VALUE";
curl --user 'ann:VALUE' https://example.com/api
Data Source=db;Password=VALUE;Encrypt=true
ldapsearch -x -D cn=admin -w VALUE -b dc=example
ssh-keygen -t ed25519 -N 'VALUE'
ftp.login('ann', 'VALUE')
vault login VALUE
influx -username admin -password VALUE
"""
PROSE = """
Make the postgres password VALUE for now.
The password on the NAS was changed to VALUE this morning.
VALUE is the new admin password.
If it asks for a password, type VALUE
Our token for the payment sandbox is VALUE, keep it out of the repo.
Credentials for Jenkins: ci, VALUE
Ändere das Passwort vom Admin in VALUE.
Mets VALUE comme mot de passe pour Redis.
Cambia la contraseña de la base a VALUE, por favor.
Troque a senha do Redis para VALUE.
Zmień hasło administratora na VALUE.
Adgangskoden til serveren er VALUE.
Поставь пароль VALUE для пользователя app.
管理者のパスワードをVALUEに変更して。
관리자 암호를 VALUE로 바꿔 주세요.
Sunucunun parolası VALUE.
رمز عبور پایگاه داده VALUE است.
Ang hudyat ng database ay VALUE.
Iphasiwedi yesizindalwazi ithi VALUE.
தரவுத்தள கடவுச்சொல் VALUE ஆகும்.
"""
HARMLESS = r"""
fun signIn(email: String, password: CharArray): Result<User>
password: constr(min_length=12)
password: { type: String, required: true },
<TextField password={password} onChange={onPasswordChange} />
password = kwargs.pop("password", None)
self._password = password or ""
hashedPassword := sha256.Sum256([]byte(password))
if not password: raise ValueError("empty")
pub password: Secret<String>,
attr_accessor :password, :password_digest
ALTER TABLE users ADD COLUMN password_v2 TEXT;
SET_PASSWORD: "/v2/password/set"
MIN_PASSWORD_SCORE = 3
"forgotPassword": "Forgot it?"
password: "%env(DB_PASSWORD)%"
PGPASSWORD="$PGPASS" psql shop
SECRET_KEY=<generate one>
apiKey: import.meta.env.VITE_API_KEY,
token: Token = lexer.peek()
access_token_expires_in: 7200
const secret = crypto.randomBytes(32);
tokenizer: cl100k_base
ROUTING_KEY=orders.created.v1
JWT_PUBLIC_KEY_PATH=certs/rs256.pub
compass = "north2east"
authors: ["A. Example"]
mysql --defaults-file=my.cnf -p < dump.sql
rsync -avP data/ backup@nas:/volume1/shop
http://127.0.0.1:3000/invite?to=ann@example.org&role=2
postgresql://localhost:5432/shop?sslmode=require
FROM python:3.12-slim-bookworm
The password is PBKDF2 derived, with a 16-byte salt.
Password tests pass on Python3.11 and PyPy3.
The password policy is in docs/adr/0007.md, since <short>.
API keys are shown once and stored as SHA256 digests.
The secret store is Vault <version>, behind mTLS.
Login goes through Auth0 and falls back to LDAPv3.
The root partition is /dev/nvme0n1p2.
The user table gets a UUIDv7 primary key.
We keep Redis7 for sessions and drop Memcached.
The migration is named <random>.
The demo workspace is <random>, in the second region.
The correlation value <random> appears in both logs.
Tag the images with <lower> until Friday.
The project's code name is <code>.
Use device <uuid> for the smoke test.
The regression came with <commit>.
Serve the docs on port <number>, not 8080.
Compile with -O2 -march=armv8.2-a and CUDA12.4.
Take Phi-3.5-mini or gemma-3-12b-it-Q5_K_S.
Retry after 250ms, 1s and 4s, at most 3x.
Dates look like 2026-W09-7 or 01.03.2026.
Der Dienst läuft auf Debian12, Port <number>.
Das Passwort-Formular kommt in Version <version>.
La contraseña se guarda con bcrypt y coste 12.
Le ticket <code> passe en version <version>.
De build heet <random>.
Sürüm <version> için port <number> kullanılacak.
提交<short>修复了登录页面。
비밀번호는 bcrypt로 저장하고 포트는 <number>입니다.
"""
VALUES = {
    "ten to sixteen": mixed("", 10, 16),
    "a few signs": mixed("!?#%+-", 9, 16),
    "many signs": mixed("!#$%&()*+,-.:;<=>?@[]^_{}~", 16, 32),
    "a token": joined("tk_ live- v1.", drawn(ALNUM, 24, 40)),
    "hex": drawn(HEX, 32, 32),
    "lower case and digits": joined(drawn(string.ascii_lowercase + string.digits, 14, 20), "9z 2k"),
    "a word, a year, a sign": joined("Welcome Frühling Monkey Liverpool", "2023 1999 123", "! ? $ *"),
    "a word, a sign, noise": joined("Maple Ocean river", ". ( / +", mixed("", 6, 9)),
}
HELD_OUT = Part(NAMES.split(), lines(ASSIGNMENTS), lines(PLACES), lines(PROSE), VALUES, lines(HARMLESS))
