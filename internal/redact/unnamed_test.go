package redact

// unnamed holds synthetic lines in which only its place gives a short password away. None is ever run.
//
//nolint:misspell // the MQTT broker
const unnamed = `vault login §
vault login -method=token §
vault login -address=https://vault.example:8200 §
bao login §
vault operator unseal §
vault unwrap §
vault token revoke §
vault token lookup §
vault login -method=userpass username=bob password=§
net user bob §
net user bob § /add
NET USER Administrator "§" /domain
net.exe user bob §
net user /add bob §
net use Z: \\srv\share § /user:corp\bob
net use \\srv\share /user:bob §
cmdkey /add:srv /user:bob /pass:§
schtasks /create /tn a /ru bob /rp § /tr a.exe
psexec \\srv -u bob -p § cmd
sc config svc obj= bob password= §
xfreerdp /v:srv /u:bob /p:§
rdesktop -u bob -p § srv
plink -pw § bob@srv
pscp -pw § a bob@srv:
setx API_KEY §
setx DB_PASSWORD "§"
set -x API_KEY §
set -gx DB_PASSWORD §
setenv DB_PASSWORD §
launchctl setenv API_TOKEN §
$env:API_KEY = "§"
$env:DB_PASSWORD='§'
ConvertTo-SecureString § -AsPlainText -Force
ConvertTo-SecureString -String "§" -AsPlainText
ConvertTo-SecureString -AsPlainText "§" -Force
New-LocalUser bob -Password §
nmcli dev wifi connect home password §
nmcli con modify home wifi-sec.psk §
wpa_passphrase home §
networksetup -setairportnetwork en0 home §
new NetworkCredential("bob", "§")
netsh wlan set hostednetwork ssid=home key=§
iwctl --passphrase § station wlan0 connect home
security unlock-keychain -p § login.keychain
security add-internet-password -a bob -s a.example -w §
security import a.p12 -P §
dscl . -passwd /Users/bob §
sysadminctl -addUser bob -password §
mysqladmin -u root password §
mysqladmin -u root password '§'
mysqlsh -u root -p§
SET PASSWORD FOR bob = '§';
ALTER USER bob PASSWORD '§';
alter user bob with password '§';
create role bob login encrypted password '§';
CREATE USER bob IDENTIFIED BY §;
alter user bob identified by "§";
CREATE LOGIN bob WITH PASSWORD = '§';
CREATE LOGIN bob WITH PASSWORD = N'§';
redis-cli AUTH §
redis-cli -h cache auth bob §
redis-cli config set requirepass §
redis-cli --pass § ping
db.auth("bob", "§")
db.changeUserPassword("bob", "§")
db.createUser({user: "bob", pwd: "§"})
rabbitmqctl add_user bob §
rabbitmqctl change_password bob §
rabbitmqctl authenticate_user bob §
mosquitto_passwd -b /etc/mosquitto/passwd bob §
htpasswd -nb bob §
htpasswd -Bbn bob §
htpasswd -cb .htpasswd bob §
htpasswd -c -b .htpasswd bob §
grafana-cli admin reset-admin-password §
grafana cli admin reset-admin-password §
pihole -a -p §
pihole setpassword §
mc alias set local http://minio:9000 admin §
mc admin user add local bob §
ngrok config add-authtoken §
ngrok authtoken §
cloudflared service install §
tailscale up --authkey §
tailscale up --auth-key=§
openssl passwd -6 §
openssl pkcs12 -export -passout pass:§
openssl req -passin pass:§ -new
mkpasswd -m sha-512 §
keytool -list -storepass § -keystore a.jks
jarsigner -keypass § a.jar k
gpg --batch --passphrase § -d a.gpg
ssh-keygen -p -P § -f id
useradd -p § bob
usermod -p '§' bob
echo § | passwd --stdin bob
echo -e "§" | smbpasswd -s -a bob
echo "§" | kinit bob
echo § | cryptsetup open /dev/sdb1 d
echo § | sudo -kS ls
echo § | sudo --stdin ls
echo § | gpg --passphrase-fd 0 -d a
echo § | vault login -
echo § | wrangler secret put API_KEY
echo "§" | docker secret create db_pw -
echo § | gh secret set A
echo § | su - root
chpasswd <<< "bob:§"
docker login -u bob --password-stdin <<< "§"
gh auth login --with-token <<< §
cqlsh -u bob -p § db
cypher-shell -u neo4j -p §
neo4j-admin dbms set-initial-password §
influx setup -u bob -p §
influx -username bob -password §
clickhouse-client --password §
elasticsearch-users useradd bob -p §
couchbase-cli cluster-init -u bob -p §
mongoexport -u bob -p § -d a
mongoimport -u bob -p §
beeline -u jdbc:hive2://db -n bob -p §
isql dsn bob §
db2 connect to sample user bob using §
sqlplus scott/§
sqlplus -s scott/§@db
expdp scott/§@db directory=a
sqlcmd -S db -U sa -P §
osql -U sa -P §
etcdctl --user root:§ get a
etcdctl user add bob:§
lftp -u bob,§ ftp.example
ncftpput -u bob -p § ftp.example / a
wget --http-password=§ a
wget --ftp-password § a
curl -ubob:§ a
curl -sku bob:§ a
curl -vu bob:§ a
curl -Lu bob:§ a
curl --oauth2-bearer § a
curl -E cert.pem:§ a
curl -d "user=bob&pass=§" a
curl -F pwd=§ a
smbclient //srv/share -U bob%§
rpcclient -U 'bob%§' srv
mount -t cifs //srv/a /mnt -o user=bob,pass=§
ldapwhoami -D cn=a -w §
ldappasswd -s § uid=bob
slappasswd -s §
snmpwalk -v2c -c § router
snmpget -v3 -u bob -A § router oid
ipmitool user set password 2 §
racadm -r idrac -u root -p § getsysinfo
x11vnc -storepasswd § ~/.vnc/passwd
x11vnc -passwd §
az login -u bob -p §
oc login -u bob -p §
cf auth bob §
argocd login a --password §
doctl auth init -t §
snyk auth §
npm config set //registry.example/:_authToken §
yarn config set npmAuthToken §
poetry config http-basic.acme bob §
poetry config pypi-token.pypi §
composer config http-basic.repo.example bob §
composer config -g github-oauth.github.com §
cargo login §
dotnet nuget push a.nupkg -k §
nuget setapikey §
dotnet user-secrets set Db §
git config --global github.token §
heroku config:set API_KEY=§
netlify env:set API_KEY §
pulumi config set db § --secret
fly secrets set DB=§
kubectl create secret generic db --from-literal=pw=§
kubectl create secret generic db --from-literal=dsn=§
aws secretsmanager create-secret --name a --secret-string §
aws ssm put-parameter --name a --type SecureString --value §
az keyvault secret set --vault-name a --name b --value §
bw unlock §
bw login bob@a.example §
rclone obscure §
rclone config create r sftp user bob pass §
ansible-vault encrypt_string '§' --name a
ansible all -e ansible_ssh_pass=§
wp user update bob --user_pass=§
drush upwd bob §
samba-tool user create bob §
prosodyctl register bob a.example §
ejabberdctl register bob a.example §
openclaw config set gateway.auth.token §
openclaw config set gateway.auth.password §
openclaw gateway --token §
qpdf --password=§ a.pdf
rar a -hp§ a.rar b
zip --password § a.zip b
/msg NickServ IDENTIFY §
snmp-server community § RO
https://api.weather.example/data?appid=§
https://api.weather.example/data?q=Oslo&APPID=§&units=metric
https://a.example/?q=a&apikey=§
https://a.example/?app_key=§
https://a.example/?access_key=§
https://a.example/?auth=§
https://a.example/?pw=§
https://a.example/?token=§
https://a.example/?jwt=§
https://a.example/?otp=§
https://a.example/?subscription-key=§
https://a.example/?sessionid=§
https://a.example/a;jsessionid=§
https://a.example/?client_secret=§
token: §
pass: §
user: bob, pass: §
login: bob / password: §
Passwort: §
contraseña: §
mot de passe : §
пароль: §
密码：§
db:5432:app:bob:§
wpa-psk §
wpa_passphrase=§
rootpw §
bindpw §
auth_pass §
mysqli_connect("db", "bob", "§", "app")
new PDO($dsn, "bob", "§")
DriverManager.getConnection(url, "bob", "§")
req.SetBasicAuth("bob", "§")
url.UserPassword("bob", "§")
pika.PlainCredentials('bob', '§')
subprocess.run(["vault", "login", "§"])
ssh srv "net user bob §"
cd /srv && sudo /usr/bin/rabbitmqctl add_user bob § && echo ok
docker exec mq rabbitmqctl add_user app §
kubectl exec -it vault-0 -- vault operator unseal §
VAULT_ADDR=http://a:8200 vault login §
C:\> net user svc_backup § /add /y
cmd /c net user bob §
net use * \\nas\backup /user:nas\admin §
wmic /user:bob /password:§ process list
certutil -p § -importpfx a.pfx
sudo htpasswd -b -B /etc/nginx/.htpasswd admin §
printf '%s\n' § | sudo -S apt update
echo 'root:§' | sudo chpasswd
echo § | helm registry login r.example -u bob --password-stdin
printf "§" | gcloud secrets create db --data-file=-
echo -n § | podman secret create db -
helm repo add a https://a.example --username bob --password §
helm install db pg --set auth.postgresPassword=§
podman login -u bob -p § r.example
svn co --username bob --password § a
hg clone https://bob:§@a.example/r
ftp -u ftp://bob:§@a.example/f f
mongosh -u admin -p § --authenticationDatabase admin
psql "host=db user=bob password=§"
mysql -h db -uroot -p§
MYSQL_ROOT_PASSWORD: §
redis-cli -u redis://default:§@cache
sqlite3 a.db "PRAGMA key='§'"
gitea admin user create --username bob --password §
occ maintenance:install --admin-pass §
wp config create --dbpass=§
kcadm.sh config credentials --user admin --password §
7z x a.7z -p§
zip -P § -r a.zip d
sshpass -p'§' scp a b:
mosquitto_sub -h mq -u bob -P § -t a
nats --user bob --password § sub a
consul acl token read -token=§
gh auth login --with-token <<< '§'
huggingface-cli login --token §
wandb login §
zrok enable §
netbird up --setup-key §
gitlab-runner register --registration-token §
./config.sh --url https://a.example --token §
k3s agent --token §
kubeadm join a:6443 --token §
docker swarm join --token § a:2377
tailscale login --authkey=§
subscription-manager register --username bob --password §
aws configure set aws_session_token §
aws iam create-login-profile --user-name bob --password §
curl 'https://api.weather.example/v1?lat=1&appid=§'
wget 'https://a.example/update?domains=a&token=§'
curl -H 'X-Auth-Token: §' a
curl --user-agent a -u admin:§ a
ssid: home, psk: §
wifi pw: §
here's the passcode: §
Senha: §
export PGPASSWORD="§"; psql
git config user.password §
usermod --password § bob
Set-ADAccountPassword bob -NewPassword (ConvertTo-SecureString -AsPlainText "§" -Force)
ALTER ROLE bob WITH ENCRYPTED PASSWORD '§';
GRANT ALL ON a.* TO 'bob'@'%' IDENTIFIED BY '§';
reg add HKLM\Software\Acme /v DefaultPassword /t REG_SZ /d § /f
REG.EXE ADD "HKCU\Software\Acme Tools" /f /d "§" /v API_KEY
redis-cli ACL SETUSER bob >§
redis-cli acl setuser bob on '>§' '~*' +@all
valkey-cli ACL SETUSER bob on \>§ allkeys
127.0.0.1:6379> ACL SETUSER bob on ~cache:* <§ +get
sudo pro attach §`

// unnamedIfMixed holds those in which a plain word would be taken for prose, or for another value.
const unnamedIfMixed = `[Environment]::SetEnvironmentVariable("API_KEY", "§", "User")
127.0.0.1:6379> AUTH §
az sql server create -u bob -p §
pdftk a.pdf input_pw § output b.pdf
username admin secret §
enable secret §
https://a.example/?key=§
https://a.example/query?u=bob&p=§
https://a.example/api/hook?code=§
https://a.example/cb?state=a&code=§
https://a.example/?hapikey=§
the wifi password is "§"
my password's §
password for root is §
the password was §
set the password to §
use password § to log in
page.fill('#password', '§')
vault login -no-print §
signtool sign /f a.pfx /p § a.exe
evil-winrm -i srv -u bob -p §
smbmap -H srv -u bob -p §
localtonet authtoken §
curl "https://a.example/v1/current.json?key=§&q=Oslo"
Das Passwort ist §
pro attach --no-auto-enable §
pin: §
card_pin=§`
