"""The model-labelled shapes on which the rules were improved."""

import string

from bench.secrets.shapes import ALNUM, HEX, Part, drawn, joined, lines, mixed

NAMES = """
DB_PASSWORD DB_PASSWORD_PROD API_KEY_PROD DB_PW SECRET_KEY password dbPassword smtp_pass MYSQL_PWD client_secret
ACCESS_TOKEN PGPASSWORD spring.datasource.password JWT_SECRET adminPasswd PASSWORD2 api-key ENCRYPTION_KEY passphrase
KENNWORT DB_SENHA REDIS_AUTH
MAIL_PASSWORD_STAGING rootPw STRIPE_SECRET_LIVE ldap.bind.password APP_KEY webhookSecret SMTP_PASSWD_OLD auth_token
GRAFANA_ADMIN_PASS keystorePassword OPENAI_API_KEY_2 db-password SESSION_SECRET_V2 ftp_pwd BOT_TOKEN_DEV privateKey
MOT_DE_PASSE CONTRASENA_BD wachtwoord SERVICE_CREDENTIAL
RABBITMQ_DEFAULT_PASS replicaPassword MINIO_SECRET_KEY DB_PASS_RO oidc.client-secret SENTRY_AUTH_TOKEN proxy_passwd
BACKUP_PW_EU mailgunApiKey COOKIE_SECRET TRUSTSTORE_PASSWORD_2 DATENBANK_PASSWORT refreshToken SIGNING_KEY_CURRENT
vpn-psk adminPwd MAPS_APIKEY RESTIC_PASSWORD HASLO_BAZY ELASTIC_PWD_TEST
MARIADB_ROOT_PASSWORD IMAP_PASS_WORK cache.password TWILIO_AUTH_TOKEN NEXTAUTH_SECRET servicePwd ADMIN_PW_STAGE
ALGOLIA_API_KEY_ADMIN consumerSecret DEPLOY_TOKEN_US NEO4J_PASSWORD bind_passwd GPG_PASSPHRASE SECRET_KEY_BASE
db_password_replica S3_ACCESS_KEY x-auth-token MASTER_KEY ORACLE_PWD userPasswort
"""
ASSIGNMENTS = r"""
NAME=VALUE
export NAME='VALUE'
NAME = "VALUE"
  NAME: VALUE⏎  port: 5432
{"user": "app", "NAME": "VALUE"}
{"content": "{\"NAME\": \"VALUE\"}"}
NAME: str = "VALUE"
ENV NAME VALUE
const NAME: string = 'VALUE';
docker run -e NAME=VALUE shop
os.environ["NAME"] = "VALUE"
os.getenv("NAME", "VALUE")
define('NAME', 'VALUE');
'NAME' => 'VALUE',
<NAME>VALUE</NAME>
- name: NAME⏎  value: VALUE
12| NAME=VALUE
**NAME:** `VALUE`
tool --NAME VALUE --verbose
NAME="VALUE" # rotate in May
set NAME=VALUE
$env:NAME = 'VALUE'
NAME := "VALUE"
private static final String NAME = "VALUE";
let NAME: &str = "VALUE";
    - NAME=VALUE⏎    - TZ=UTC
ARG NAME=VALUE
+NAME=VALUE
.env:7:NAME=VALUE
config.set("NAME", "VALUE")
process.env.NAME || 'VALUE'
<add key="NAME" value="VALUE" />
{'NAME': 'VALUE', 'debug': True}
kubectl create secret generic db --from-literal=NAME=VALUE
heroku config:set NAME=VALUE -a shop
| NAME | VALUE |
NAME = VALUE
${NAME:-VALUE}
java -DNAME=VALUE -jar app.jar
gh secret set NAME --body "VALUE"
declare -x NAME="VALUE"
NAME=VALUE ./manage.py migrate
Environment="NAME=VALUE"
NAME ?= VALUE
var NAME string = "VALUE"
#define NAME "VALUE"
self.NAME = 'VALUE'
@NAME = "VALUE"
env:⏎  NAME: 'VALUE'
helm install shop --set NAME=VALUE
System.setProperty("NAME", "VALUE");
monkeypatch.setenv('NAME', 'VALUE')
NAME => VALUE
-NAME=VALUE
# NAME=VALUE
Settings(NAME='VALUE', debug=False)
setx NAME "VALUE"
<property name="NAME" value="VALUE"/>
terraform apply -var 'NAME=VALUE'
`NAME` is `VALUE`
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
smtp://bob@example.com:VALUE@mail.example.com
postgres://app:VALUE@${DB_HOST}/shop
redis://:VALUE@cache:6379
mysql -u root -pVALUE shop
CREATE USER app WITH PASSWORD 'VALUE';
ALTER USER app IDENTIFIED BY 'VALUE';
curl -u admin:VALUE https://example.com
sshpass -p 'VALUE' ssh deploy@example.com
docker login -u ci -p VALUE registry.example.com
redis-cli -a VALUE ping
Server=db;User Id=app;Pwd=VALUE;
machine example.com login app password VALUE
Authorization: Bearer VALUE
echo 'VALUE' | sudo -S apt update
requests.get(url, auth=("admin", "VALUE"))
user.set_password("VALUE")
mongodb+srv://svc:VALUE@cluster0.example.net/?retryWrites=true
amqp://guest:VALUE@[::1]:5672/
git clone https://ci-bot:VALUE@git.example.com/shop.git
jdbc:postgresql://db/shop?user=app&password=VALUE&ssl=true
mysqldump -h db -uapp -p'VALUE' shop > dump.sql
ALTER ROLE reporter ENCRYPTED PASSWORD 'VALUE';
sqlcmd -S db -U sa -P "VALUE"
htpasswd -b .htpasswd bob VALUE
openssl pkcs12 -export -passout pass:VALUE
keytool -list -storepass VALUE
ConvertTo-SecureString "VALUE" -AsPlainText -Force
echo "deploy:VALUE" | chpasswd
smtp.login("bob@example.com", "VALUE")
requirepass VALUE
app:VALUE@tcp(db:3306)/shop
-H "X-Api-Key: VALUE"
mssql+pyodbc://sa:VALUE@db:1433/shop?driver=ODBC
https_proxy=http://bob:VALUE@proxy.example.com:3128
sftp://backup:VALUE@$HOST/data
rediss://default:VALUE@10.0.0.7:6380/0
mariadb --user=app -p"VALUE" shop
CREATE LOGIN app WITH PASSWORD = 'VALUE';
wget --http-user=bob --http-password='VALUE' https://example.com/a
mongosh -u app -p 'VALUE' shop
az login -u bob@example.com -p "VALUE"
net user bob VALUE /add
DriverManager.getConnection(url, "app", "VALUE")
HTTPBasicAuth('bob', 'VALUE')
rabbitmqctl add_user app VALUE
nmcli dev wifi connect Office password VALUE
PRIVATE-TOKEN: VALUE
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
Set the db password to VALUE
The password is VALUE.
Log in as admin with VALUE, then open the settings.
Here's the API key for staging: VALUE
pw for the test account is VALUE
Setze das Datenbank-Passwort auf VALUE.
Le mot de passe de la base est VALUE.
La contraseña del servidor es VALUE
Пароль от базы: VALUE
数据库密码是VALUE，请不要告诉别人。
パスワードはVALUEです。
Hasło do bazy to VALUE
Veritabanı şifresi VALUE olsun.
Nenosiri la hifadhidata ni VALUE.
I changed the root password to VALUE yesterday.
Use VALUE as the password for the replica.
The creds are bob / VALUE
You can sign in using VALUE (it expires on Friday).
Our wifi passphrase, "VALUE", goes into the kiosk image.
Nimm VALUE als Kennwort für den Testnutzer.
A senha do banco agora é VALUE.
Imposta la password del database su VALUE
Het wachtwoord van de server is VALUE.
Tietokannan salasana on VALUE.
Az adatbázis jelszava VALUE legyen.
Ο κωδικός της βάσης είναι VALUE
데이터베이스 비밀번호는 VALUE입니다.
كلمة المرور هي VALUE
डेटाबेस का पासवर्ड VALUE है।
Mật khẩu cơ sở dữ liệu là VALUE
Kata sandi basis datanya VALUE ya.
Cyfrinair y gronfa ddata yw VALUE.
Datu-basearen pasahitza VALUE da.
For the demo account the password will be VALUE, tell nobody.
user admin, pass VALUE
The new secret for the webhook: VALUE
Try VALUE, that's what unlocks the keystore.
My login is bob and my password's VALUE
Grafana: admin / VALUE
Die Zugangsdaten für den Server sind root und VALUE.
Change le mdp en VALUE stp
Usa VALUE como clave de la base de datos.
Lösenordet till databasen är VALUE.
Heslo k databázi je VALUE
Зміни пароль адміністратора на VALUE.
Parola bazei de date este VALUE.
把管理员密码改成VALUE
รหัสผ่านฐานข้อมูลคือ VALUE
הסיסמה היא VALUE
Duomenų bazės slaptažodis yra VALUE.
Is é VALUE pasfhocal an bhunachair.
Fjalëkalimi i serverit është VALUE.
კარგი, პაროლი არის VALUE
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
fn login(password: &str)
password: String!
showPassword = !showPassword
http://localhost:5173?email=bob@example.com
RESET_PASSWORD: "/auth/reset"
The password is Argon2id hashed
password: Option<String>,
password = hash_password(raw_password)
password: z.string().min(8),
const token = await oauth2Client.getAccessToken();
this.password = password;
password = models.CharField(max_length=128)
PASSWORD_MIN_LENGTH=12
PASSWORD_FILE=/run/secrets/db_password
"password": "Enter your password"
passwordLabel: "Password"
password: ${{ secrets.DB_PASSWORD }}
SECRET_KEY = os.environ["SECRET_KEY"]
TOKEN_URL=https://auth.example.com/oauth2/token
key: user-<number>
secretName: shop-tls-2024
token_type: "Bearer"
mysql -u root -p shop
mkdir -p build/v2 && ssh -p 2222 deploy@example.com
docker run -p 8080:80 -u 1000:1000 nginx:1.27
npm install @types/node@<version> react@18.2.0
git@github.com:shop/api.git
Hash passwords with PBKDF2-SHA256 and 600000 rounds.
Tokens are signed with Ed25519 and expire after 900s.
The password reset link is valid for 30min, see PR#<number>.
Passwörter werden mit bcrypt gehasht, Version <version>.
Revert commit <commit> and tag it v<version>.
The login fix is in <short>.
The release is called <random>.
Name the bucket <random> and keep it in eu-central-1.
We decided that the code word is <code>.
The order is <uuid>.
The pod shop-api-<short>-<lower> restarts on port <number>.
Run Qwen3.8-27B-Q4_K_M on the RTX4090 with x86_64-unknown-linux-gnu.
Use base64UrlEncode, utf8ToUtf16 and XMLHttpRequest2 in src/i18n/toV2Dto.ts.
Der Branch heißt <random>.
Utilise PostgreSQL16 sur le port <number>.
端口用<number>，版本是v<version>。
Используем коммит <short> и Python3.12.
See https://example.com/d/<random>/edit and dist/index-<random>.js
The cache key is orders_v2_by_customer.
func Login(user string, password []byte) error {
password: Mapped[str] = mapped_column(String(255))
val password: String? = null
setPassword(e.target.value)
if (password !== confirmPassword) return;
password_hash = bcrypt.hashpw(password, salt)
password: req.body.password,
Password string `json:"password"`
isPasswordValid = password.length >= 8
password VARCHAR(255) NOT NULL,
FORGOT_PASSWORD = 'auth/FORGOT_PASSWORD'
CHANGE_PASSWORD_URL="/account/password"
PASSWORD_HASHER=argon2id
TOKEN_EXPIRY=3600s
"passwordTooShort": "Use 12 characters or more."
password: "{{ vault_db_password }}"
api_key=settings.OPENAI_API_KEY,
secret_key: SecretStr
access_token = response.json()["access_token"]
const apiKey = config?.apiKey ?? defaultKey;
keyCode: 13, key: "ArrowUp"
input_tokens: <number>, output_tokens: 512
SSH_KEY=~/.ssh/id_ed25519
KMS_KEY_ID=<uuid>
password: !secret db_password
OLDPWD=/srv/app2
tests passed=128 failed=0
psql -h db -p 5432 -U app
cp -pr dist/ /srv/www2
https://example.com:8443/users/@alice
https://registry.example.com:4873/@shop/ui
image: shop@sha256:<commit>
mailto:bob2@example.com
The password field uses autocomplete=new-password and a 12-character minimum.
The token is RS256-signed, with the key in keys/jwt2024.pem.
Passwords go through scrypt, not SHA-1 or MD5.
The secret is AES-256-GCM encrypted at rest.
We use OAuth2 with PKCE for login, on Keycloak <version>.
Password rules follow NIST SP800-63B.
Move the password form to LoginPageV2.tsx.
The admin page listens on port <number>.
Pin urllib3 to <version> because of CVE-2024-<number>.
The staging queue is <lower>, not the old one.
Let's call the feature flag <random>.
The trace ID was <random>, from the nightly run.
Our tenant prefix will be <random> from now on.
Ticket <code> covers the migration.
Cherry-pick <short> onto release/<version>.
Deploy on c6i.2xlarge in us-east-1a, at 2026-03-01T09:30:00Z.
The hot loop is O(n^2), so use Float32Array and int64_t.
Target iPhone15ProMax, Win11 and macOS14.
Das Passwort wird mit Argon2id gehasht und nie geloggt.
Wir nehmen Node22 und den Port <number>.
El servicio usa la versión <version> y el commit <commit>.
Le mot de passe doit avoir 12 caractères, en UTF-8.
O identificador do pedido é <uuid>.
パスワードはSHA256ではなくbcryptでハッシュします。
Сборка называется <code>, ветка feature/oauth2-login.
数据库用MySQL8，表名是orders_v2。
Käytä porttia <number> ja kirjastoa log4j2.
public boolean checkPassword(char[] password) {
password: Annotated[str, Form()],
password: Yup.string().required("Required"),
const [password, setPassword] = useState('');
password = getpass.getpass()
user.password = await argon2.hash(dto.password);
def authenticate(username, password=None):
password: ~
password: Cow<'a, str>,
<input type="password" id="password2" minlength="12">
UPDATE users SET password = ? WHERE id = 7;
UPDATE_PASSWORD: "users/updatePassword"
PASSWORD_RESET_TIMEOUT = 259200
password_confirmation: params[:password_confirmation]
"auth.password.help": "At least 12 characters"
DB_PASSWORD=
DB_PASSWORD="${DB_PASSWORD:?missing}"
API_KEY=your-api-key-here
token = tokens[i + 1]
refresh_token: Optional[str] = None
secretKeyRef: {name: db, key: password}
csrf_token = get_token(request)
max_output_tokens=<number>
PARTITION_KEY=tenant_id
GPG_KEY_URL=https://example.com/keys/2024.asc
author = "Team2024"
passes: 3, bypass=true
redis-cli -h cache -p 6380 ping
tar -xpf backup-2026-03-01.tar.gz
ws://localhost:8080/socket?user=a@example.com
ssh://git@example.com:2222/shop.git
uses: actions/checkout@v4
The password is salted and goes through SHA-512/256.
The password check moved to auth/v2/verify.py in <short>.
Reset tokens are 32-byte values, stored as base64url.
Secrets live in AWS SSM under /shop/prod/db2.
Sign-in uses WebAuthn Level2 and TOTP per RFC6238.
The admin UI needs Vue3 and ES2022.
Keep the password page on Bootstrap <version>.
Use an index on (tenant_id, created_at) and PgBouncer <version>.
The snapshot to restore is <random>.
Call the new worker pool <lower>.
The experiment's seed string is <random>, keep it fixed.
Invoices get the reference <code> this year.
The failing request was <uuid>, at 14:32:07.
Bisect between <short> and <short>.
We settled on port <number> for metrics and 9090 for Prometheus.
Build for arm64-v8a and armeabi-v7a with NDK r26d.
Encode with libx264 at 1920x1080, 30fps, yuv420p.
Switch to text-embedding-3-small and Mixtral-8x7B-v0.1.
The colour is #1a2B3c and the width is calc(100%-2rem).
Das Ticket heißt <code>, die Version ist <version>.
Passwörter brauchen 12 Zeichen, siehe ISO27001.
La rama se llama feature/<lower> y usa Java21.
On garde le commit <commit> pour la v<version>.
Usiamo la porta <number> con HTTP/2 e TLS1.3.
Wersja <version> działa na Ubuntu24.04.
密码用Argon2id加密，端口是<number>。
ブランチはrelease-<version>、Node20を使います。
Пароли храним в PostgreSQL, порт <number>.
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
    "letters and digits": mixed("", 10, 20),
    "punctuation": mixed("!#$%^&*()-_+.", 10, 24),
    "with a slash": joined(mixed("", 4, 6), "/", mixed("", 6, 9)),
    "a word and noise": joined("Summer. Winter- blue_ Tiger(", mixed("", 6, 8)),
    "a word and a number": joined("Summer Herbst Dragon hunter", drawn(string.digits, 2, 4), "! # 7"),
    "long": drawn(ALNUM, 32, 64),
    "Django's": drawn(string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50, 50),
    "short": mixed("", 8, 11),
    "a manager's": mixed("!@#$%^&*", 12, 20),
    "brackets and stops": mixed("()[]{}<>,;:?~=.", 12, 18),
    "base64": joined(drawn(ALNUM + "+/", 43, 43), "="),
    "hex": drawn(HEX, 32, 64),
    "lower case and digits": joined(drawn(string.ascii_lowercase + string.digits, 10, 14), "4x 7q"),
    "letters for digits": joined("P@ssw0rd S3cur3 Tr0ub4dor M0nk3y", "! _ & -", drawn(string.digits, 1, 3)),
    "words and a year": joined("Purple Grüne Correct", "Horse Lampe Otter", "2019 2024 1987"),
    "twelve or so": mixed("", 11, 14),
    "all kinds of signs": mixed("!#$%&*+-./:=?@^_~", 12, 22),
    "URL-safe": drawn(ALNUM + "-_", 22, 43),
    "in groups": joined(mixed("", 6, 6), "-", mixed("", 6, 6), "-", mixed("", 6, 6)),
    "shorter hex": drawn(HEX, 24, 48),
    "capitals and digits": joined(drawn(string.ascii_uppercase + string.digits, 12, 18), "3K 8W"),
    "a name, a sign, a number": joined("Berlin Mango Falcon Sakura", "@ # ! $ _", drawn(string.digits, 3, 4)),
    "words around noise": joined("my- Old. tiny", mixed("", 7, 9), "! _db +x"),
    "ten to sixteen": mixed("", 10, 16),
    "a few signs": mixed("!?#%+-", 9, 16),
    "many signs": mixed("!#$%&()*+,-.:;<=>?@[]^_{}~", 16, 32),
    "a token": joined("tk_ live- v1.", drawn(ALNUM, 24, 40)),
    "hex like an MD5": drawn(HEX, 32, 32),
    "longer, in lower case": joined(drawn(string.ascii_lowercase + string.digits, 14, 20), "9z 2k"),
    "a word, a year, a sign": joined("Welcome Frühling Monkey Liverpool", "2023 1999 123", "! ? $ *"),
    "a word, a sign, noise": joined("Maple Ocean river", ". ( / +", mixed("", 6, 9)),
}
TUNING = Part(NAMES.split(), lines(ASSIGNMENTS), lines(PLACES), lines(PROSE), VALUES, lines(HARMLESS))
