"""Model-labelled shapes that share no name, syntax or sentence with `tuning`, and on which no rule was improved.

Keep it so, or their figure means nothing.
"""

import string

from bench.secrets.shapes import ALNUM, HEX, Part, drawn, joined, lines, mixed

NAMES = """
CLICKHOUSE_PASSWORD EMAIL_HOST_PASSWORD PAYPAL_CLIENT_SECRET_SANDBOX mqtt_pass REPL_PWD cookieSecret SONAR_TOKEN
DD_API_KEY_EU keycloak.admin.password LDAP_BIND_PW FERNET_KEY sasl-password WEBHOOK_TOKEN_OLD dbpasswd GITEA_SECRET_2
appSecret VNC_PASSWORD_VIEWER AZURE_SUBSCRIPTION_KEY WLAN_KENNWORT bearerToken
"""
ASSIGNMENTS = r"""
local NAME='VALUE'
sudo NAME=VALUE make deploy
setenv NAME VALUE
my $NAME = "VALUE";
NAME <- "VALUE"
public const string NAME = "VALUE";
cfg.NAME = `VALUE`
NAME : VALUE
environment:⏎  - "NAME=VALUE"
conf[:NAME] = "VALUE"
os.Setenv("NAME", "VALUE")
process.env.NAME ?? "VALUE"
docker build --build-arg NAME=VALUE .
ansible-playbook site.yml -e NAME=VALUE
     3→NAME=VALUE
NAME: SecretStr = "VALUE"
{ NAME: 'VALUE', retries: 3 }
* NAME - VALUE
<setting NAME="VALUE"/>
npm config set NAME VALUE
"""
PLACES = r"""
postgresql+asyncpg://shop:VALUE@pg.internal/shop
smtps://no-reply@example.net:VALUE@smtp.example.net:465
BROKER=amqps://worker:VALUE@%BROKER_HOST%/jobs
rtsp://admin:VALUE@192.168.1.20/stream
git remote set-url origin https://oauth2:VALUE@git.example.com/a/b.git
mysql shop -u app -pVALUE -e 'select 1'
SET PASSWORD FOR app = 'VALUE';
CREATE USER ro IDENTIFIED WITH mysql_native_password BY 'VALUE';
curl -sS -X POST -u ci:VALUE https://example.com/build
Host=db;Username=app;Password=VALUE
7z a backup.7z data -pVALUE
smbclient //nas/share -U ann%VALUE
new NetworkCredential("ann", "VALUE")
podman login --password VALUE quay.example.com
Proxy-Authorization: Basic VALUE
"""
PROSE = """
From now on the Redis password should be VALUE.
I've reset your password; the temporary one is VALUE
Put VALUE in as the SMTP password, please.
The vault opens with the passphrase VALUE.
Test user: ann@example.com, password VALUE
We got a new API token from them, VALUE, valid for a year.
Als Passwort für die Datenbank nehmen wir VALUE.
Pour se connecter, le mot de passe c'est VALUE
Pon VALUE de contraseña al usuario admin.
A palavra-passe nova é VALUE.
La password di root è VALUE, non condividerla.
Zet het wachtwoord op VALUE.
Passordet til databasen er VALUE.
Новый пароль для сервера — VALUE
请把Redis的密码设置为VALUE。
DBのパスワード：VALUE
گذرواژه جدید VALUE است
Lozinka za bazu je VALUE.
Kalmar sirri ta uwar garke ita ce VALUE.
Գաղտնաբառը VALUE է։
"""
HARMLESS = r"""
async def register(email: EmailStr, password: SecretStr) -> UserOut:
password: t.String({ minLength: 8 }),
password: Joi.string().pattern(rule),
const { password, ...rest } = user;
password = bytes(password, "utf-8")
$password = $_POST['password'];
password: NonEmptyString
password = attr.ib(repr=False)
var password: String by remember { mutableStateOf("") }
passwordVisible = !passwordVisible
:password => params[:user][:password],
password TEXT COLLATE "C",
err = bcrypt.CompareHashAndPassword(hash, password)
VERIFY_PASSWORD: "/api/v1/verify"
PASSWORD_BCRYPT_COST=12
"password.placeholder": "••••••••"
"confirmPassword": "Repeat it"
password: ENC[...]
DB_PASSWORD=$(cat /run/secrets/db)
password: {{ .Values.db.password | quote }}
api_key = None if offline else api_key
API_KEY=TODO
secret = load_secret(name)
token: &'a Token<'a>,
nextToken = page.NextToken
completion_tokens=<number>
TOKEN_HEADER=X-Auth-Token
SECRETS_BACKEND=vault
SORT_KEY=created_at
<li key={item.id}>
hotkey: "Ctrl+Shift+F5"
AUTH_PROVIDER=auth0
passthrough: true
GPG_TTY=/dev/pts/3
mysql -u app -p --ssl-mode=REQUIRED
scp -P 2222 dist.tgz deploy@host2:/srv
grep -rn -P 'password\s*=' src/
docker login registry.example.com:5000
http://localhost:4200/#/reset?mail=ann@example.com
redis://cache:6379/0
https://cdn.example.com:443/npm/vue@3.4.1/dist/vue.js
golang.org/x/crypto v<version>
The password is hashed on the server with Argon2.
The password is never logged, not even at level DEBUG2.
A password needs 10+ characters and a zxcvbn score of 3.
Passwords expire after 180d, tokens after 15m.
The password dialog broke in iOS17.4, see #<number>.
The token is a JWT, signed with ES256.
Rotate the signing key every 90 days, starting 2026-04-01.
The API key goes into the header, not the URL.
Secrets are mounted at /var/run/secrets/app1.
The login test is flaky on Firefox128.
The admin account is created by migration 0042_seed_admin.
Connect to db-replica-02.internal on port <number>.
SSH runs on <number>, with ed25519 keys only.
Each user has at most 5 sessions, stored in DynamoDB.
Access logs go to s3://shop-logs-2026/alb/.
We use Tailwind4, Vite6 and TypeScript5.7.
The service is named <random> in the registry.
Our sandbox is <random> until the end of the month.
The build ID <random> passed all checks.
The idempotency value for that call was <random>.
The canary group is <lower>.
The volume <lower> is full, so prune it first.
We decided on the marker <code> for test rows.
The customer's licence plan is <code>.
The session <uuid> hung for 40s.
Roll back to <short> tonight.
The lock file's digest changed to <commit>.
Use port <number> for the websocket and keep 443 for HTTPS.
The timeout is <number>ms, with 3 retries.
Store amounts as NUMERIC(12,2), never as FLOAT8.
Use m7g.16xlarge with gp3 volumes in ap-southeast-2.
Quantise DeepSeek-R1-0528 to IQ4_XS.
The camera sends H.265 over RTSP at 4K60.
Keep wasm32-wasip1 and aarch64-apple-darwin in the matrix.
Split the file at UTF-16LE BOMs, as in RFC2781.
Rename getUserById2 to findUserV2.
The regex is ^[a-z0-9_-]{3,16}$ for handles.
The cron line is */15 2-4 * * 1-5.
Die Anmeldung läuft über Keycloak26 auf Port <number>.
Der Commit <short> behebt das Passwort-Problem.
Wir bleiben bei Angular19 und RxJS7.
Der Cluster heißt <random>.
El token caduca a los 3600s y se firma con HS512.
Usamos el puerto <number> y Nginx <version>.
La branche s'appelle fix/<number>-login.
Le jeton expire après 24h, voir la v<version>.
A imagem é node:22-alpine3.20.
Il ticket <code> è chiuso nel commit <short>.
We draaien Django5 op poort <number>.
Hasła hashujemy przez Argon2id w wersji <version>.
Релиз <version> собран из коммита <commit>.
Порт <number>, база PostgreSQL17.
我们用Vue3和TypeScript5，端口<number>。
订单号是<uuid>。
バージョンは<version>、ポートは<number>です。
서버는 Ubuntu22.04, 포트는 <number>입니다.
Cổng là <number>, phiên bản <version>.
Versi <version> memakai port <number>.
"""
VALUES = {
    "nine to fourteen": mixed("", 9, 14),
    "common signs": mixed("!@#$&*_-", 10, 18),
    "rare signs": mixed("^~+=.,;()/", 12, 20),
    "a long token": drawn(ALNUM, 40, 80),
    "hex": drawn(HEX, 48, 48),
    "lower case and digits": joined(drawn(string.ascii_lowercase + string.digits, 12, 24), "5r 8m"),
    "a word, a number, a sign": joined("Autumn Chelsea Kaffee sunflower", drawn(string.digits, 2, 4), "! @ $ !!"),
    "noise, a sign, a word": joined(mixed("", 6, 9), "- . ! (", "Cedar north Blau"),
}
HELD_OUT = Part(NAMES.split(), lines(ASSIGNMENTS), lines(PLACES), lines(PROSE), VALUES, lines(HARMLESS))
