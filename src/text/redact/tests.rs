use super::*;

fn clean(text: &str) -> String {
    Redactor::default().clean(text)
}

#[test]
fn every_pattern_compiles_and_ignores_empty_text() {
    assert!(patterns::all().iter().all(|pattern| !pattern.regex().is_match(b"")));
}

#[test]
fn provider_keys_are_masked_whole() {
    let mut random = fastrand::Rng::with_seed(2);
    let shapes = "sk-ant-api03-:95 sk-ant-oat01-:95 sk-proj-:124 sk-:48 sk-or-v1-:64 ghp_:36 ghr_:76 \
            github_pat_:82 glpat-:20 glptt-:40 AIza:35 ya29.:60 GOCSPX-:28 sk_live_:24 rk_test_:10 xoxb-:50 \
            xapp-:50 hooks.slack.com/services/:44 npm_:36 pypi-:65 rubygems_:48 lin_api_:40 ntn_:46 pplx-:48 \
            shpat_:32 sntryu_:64 AGE-SECRET-KEY-1:58 hf_:34 gsk_:52 cio:32 jina_:60 pcsk_:70 AKIA:16 \
            SG.aaaaaaaaaaaaaaaaaaaaaa.:43 eyJhbGciOiJI.eyJzdWIiOiIx.:43";
    for (prefix, length) in shapes.split(' ').filter_map(|shape| shape.split_once(':')) {
        for around in ["use {} here", "\"{}\"", "ключ={}", "{}", &("long ".repeat(5000) + "{}")] {
            let mut body: String = (0..length.parse().unwrap()).map(|_| random.alphanumeric()).collect();
            if prefix == "AKIA" {
                body.make_ascii_uppercase();
            }
            let cleaned = clean(&around.replace("{}", &format!("{prefix}{body}")));
            assert!(!cleaned.contains(&body[..6]) && !cleaned.contains(&body[body.len() - 6..]), "{cleaned}");
            assert_eq!(clean(&cleaned), cleaned);
        }
    }
}

#[test]
fn secrets_without_a_shape_are_found_by_context() {
    for text in [
        "postgres://admin:hunter2x@db.example.com/shop",
        "redis://:hunter2x@localhost",
        "https://u:a@hunter2x@example.com",
        "curl -H 'Authorization: Bearer hunter2x' example.com",
        "curl -u me:hunter2x example.com",
        "-H \"X-Api-Key: hunter2x\"",
        "Cookie: session=hunter2x; theme=dark",
        "DB_PASSWORD=hunterx make run",
        "export AWS_SECRET_ACCESS_KEY='hunter x'",
        "{\"client_secret\": \"hunter2x\"}",
        "password: hunterx",
        "the password is hunter2x",
        "https://example.com/?token=hunter2x&a=1",
        "mysql -u root -phunterx shop",
        "login --password hunterx",
        "запомни: пароль от базы hunter2x",
        "la contraseña de staging es hunter2x",
        "Das Passwort für die Datenbank ist hunter2x",
        "数据库密码是hunter2x",
        "the staging login is admin / hunter2x",
        "The password for the staging box is hunter2x",
        "**Password:** hunter2x is new",
        "PASSWORD_PROD=hunter2x OPENAI_KEY=hunter2x0123456789 /a?key=hunter2x0123456789",
        "const apiKey: string = \"hunter2x\"; env[\"DB_PASSWORD\"] = \"hunterx\"",
        "postgres://app:ab/hunter+x@db.example.com/shop DB_PASSWORD=hunter(2024)x",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter",
    ] {
        let cleaned = clean(text);
        assert!(!cleaned.contains("hunter"), "{cleaned}");
        assert_eq!(clean(&cleaned), cleaned);
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    for text in [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixed the task-runner-configuration-loader",
        "max_tokens = 4096, and the token expires after 3600 seconds",
        "GITHUB_TOKEN=$GH_TOKEN pnpm publish",
        "Never log the password: always hash it. Hash each password argon2id, never md5",
        "The access token is RS256-signed. Pass --password on stdin. MAX_TOKEN=4096",
        "docker run --name mysql -p3306:3306; render_pass = encoder.begin_render_pass",
        "Use Key<Private> here, never Key<Public>",
        "password: string; token = read_token(path)",
        "The password reset email uses git@example.com:acme/api.git on http://localhost:8080/a@b",
    ] {
        assert_eq!(clean(text), text);
    }
}

#[test]
fn private_passages_vanish() {
    assert_eq!(clean("a <private>x <PRIVATE>y</private>\nz</Private>b"), "a b");
    assert_eq!(clean("a <private>x</private>b<private>never closed"), "a b");
}

#[test]
fn any_mix_of_syntax_is_cleaned_without_a_panic() {
    let pieces: Vec<&str> = "password|key|sk-|=|:|\"|'|\\| |\n|<|>|</|é|密|\u{200b}|\u{1b}[1m|(|,|value|a1B2c3D4e5|<private>|[redacted:|]|&|;"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let text: String = (0..10).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let is_marked = text.contains("<private>") || clean(&text).contains(MASK_START);
        assert!(is_marked || clean(&text) == text, "{text:?}");
    }
}
