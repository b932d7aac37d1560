package redact

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

const made = "made-up-s3cret-4711"

func TestSecretVariables(t *testing.T) {
	check := func(name, form, value string) {
		t.Helper()
		fresh(t)
		text := fmt.Sprintf(form, value)
		Variable(name, text)
		assert.Check(t, !strings.Contains(Known(name+"="+text), value), "%s=%s", name, text)
		assert.Check(t, len(value) < minSecret || Known(value) == keyMark, "alone: %s=%s", name, text)
	}
	for name := range strings.FieldsSeq(`API_KEY TOKEN GITHUB_PAT PGPASSWORD APIKEY api_key SECRET_KEY_BASE apiKey clientSecret
		AWS_SECRET_ACCESS_KEY MYSQL_PWD DB_PASS PASSPHRASE GH_TOKEN_2 NPMTOKEN npm_config__auth AUTHORIZATION SESSION_COOKIE
		SERVICE_CREDENTIALS STRIPE_KEY_LIVE VAULT_SECRET_ID OPENAI_API_KEYS REDISCLI_AUTH`) {
		check(name, "%s", made)
	}
	for _, form := range []string{
		"postgres://app:%s@db.invalid/app", "redis://:%s@db.invalid:6379", "jdbc:postgresql://db.invalid/a?user=u&password=%s&ssl=true",
		"https://s.invalid/?q=1&api_key=%s", "https://s.invalid/?key=%s", "https://s.invalid/b?sv=1&sig=%s", "https://%s@git.invalid/a.git",
		"https://s.invalid/#access_token=%s", "app:%s@tcp(db.invalid:3306)/app", "host=db.invalid user=app password=%s",
		"host=h password='%s'", "Server=h;User Id=app;Pwd=%s;", "AccountName=a;AccountKey=%s", "redis://:first-pw1@a.invalid,redis://:%s@b.invalid",
		`{"Authorization": "Bearer %s"}`, "x-api-key=%s", "-Xmx1g -Ddb.password=%s", "--verbose --token %s", "mongodb://app:%s@a.invalid,b.invalid/app",
	} {
		check("SETTING", form, made)
	}
	for _, value := range []string{"p@ss/w#rd-4711", "p%40ss-4711", "swordfish", "s3cr3t"} {
		check("DATABASE_URL", "postgres://app:%s@db.invalid/app", value)
		check("PGPASSWORD", "%s", value)
	}
	check("AWS_SECRET_ACCESS_KEY", "%s", "/aB3dEf/Gh1JkLm9nOpQr2StUv/WxYz0AbCd")
	check("NOTIFY", "https://hooks.invalid/services/T01/B02/%s", "aB3dEfGh1JkLm9nOpQr2StUv")
	check("GH", "%s", "ghp_madeUp0123456789abcdef")
}

func TestHarmlessVariables(t *testing.T) {
	for entry := range strings.FieldsSeq(`TOKENIZER=sentencepiece MAX_TOKENS=1000000 PASSWORD=password POSTGRES_PASSWORD=postgres
		SSH_KEY_PATH=id_ed25519 SSH_KEY=/home/dev/.ssh/id_ed25519 GOOGLE_APPLICATION_CREDENTIALS=keys/service.json CACHE_KEY=build-2024-linux
		SORT_KEY=created_at APP_KEY=production TOKEN_URL=https://auth.invalid/token AUTH_MODE=oauth2-pkce API_KEY=not-needed API_KEY=your-api-key-here
		API_KEY=${MY_API_KEY} KEYBOARD=dvorak-2000 MONKEY=capuchin-1 PATH=/usr/bin:/bin PWD=/workspace TOKEN_LIMIT=1000000 AUTHOR=somebody-1
		BYPASS=localhost:8080 DATABASE_URL=postgres://shopapp:shopapp@db.invalid/shop URL=http://h.invalid:8080/a?to=x@y.invalid
		IMAGE=golang:1.26-trixie@sha256:0123456789abcdef REMOTE=git@git.invalid:a/b.git EOS_TOKEN=<|endoftext|> KEY=1234
		WORDPRESS_DB_PASSWORD=wordpress`) {
		fresh(t)
		name, value, _ := strings.Cut(entry, "=")
		Variable(name, value)
		assert.Check(t, String(entry) == entry, "%s became %s", entry, String(entry))
	}
	t.Setenv("OPENAI_API_KEY", "lm-studio")
	Variables(map[string]string{"MYSQL_USER": "nextcloud", "MYSQL_PASSWORD": "nextcloud"})
	assert.Equal(t, String("nextcloud"), "nextcloud")
	Credential("AWS_REGION", "us-east-1")
	assert.Equal(t, String("lm-studio in us-east-1"), "lm-studio in us-east-1")
}

func TestArguments(t *testing.T) {
	for _, line := range []string{
		"--token|%s", "--api-key=%s", "-password|%s", "-e|GITHUB_PAT=%s", "--header|Authorization: Bearer %s", "-H|X-Api-Key: %s",
		"postgresql://app:%s@db.invalid/app", "-u|app:%s", "-c|exec server --token %s", "-c|TOKEN=%s server", "--dsn|host=h password=%s",
		`--config|{"apiKey": "%s"}`,
	} {
		fresh(t)
		Arguments(strings.Split("server|"+fmt.Sprintf(line, made), "|"))
		assert.Check(t, Known(made) == keyMark, line)
	}
	const script = `printf 'Authorization: Bearer test-token\npassword: required-field\n' >conf`
	Arguments([]string{"sh", "-c", script, "--max-tokens", "1000000", "--key-file", "server.key", "--auth", "optional"})
	const text = script + " 1000000 server.key optional"
	assert.Equal(t, Known(text), text)
}

func TestFiles(t *testing.T) {
	fresh(t)
	File("app/.env", "MODE=development\nexport STRIPE_SECRET=\""+made+"\"\n")
	File("main.py", "token = read_token2()\n")
	assert.Equal(t, Known("development read_token2() "+made), "development read_token2() "+keyMark)
}
