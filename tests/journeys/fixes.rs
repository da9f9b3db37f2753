//! From an error to its fix.

use crate::support::{Home, assert_has, assert_lacks};

const ERROR: &str = "Traceback (most recent call last):\n  File \"/srv/a/app.py\", line 3\nModuleNotFoundError: No module named 'yaml'";

#[test]
fn an_error_that_comes_back_elsewhere_brings_its_fix() {
    let home = Home::new();
    let agent = home.session("a");
    assert_eq!(agent.failing_shell("pytest", ERROR), "");
    agent.stop();
    agent.shell("pip install pyyaml", "ok");
    agent.edit("requirements.txt", "pyyaml==6.0");
    agent.shell("pytest -q", "3 passed");

    let again = ERROR.replace("/srv/a", "/home/b").replace("line 3", "line 90");
    assert_has(
        &home.session("b").failing_shell("python app.py", &again),
        &["pip install pyyaml", "requirements.txt", "pyyaml==6.0"],
    );
    assert_eq!(home.session("b").failing_shell("python app.py", &again), "");
    assert_eq!(home.session("b").failing_shell("pytest", &ERROR.replace("yaml", "toml")), "");
    for text in [&again, "No module named 'yaml'"] {
        assert_has(&home.run(&["fix", text]), &["pip install pyyaml"]);
    }
    assert_has(&home.run(&["fix", "segmentation fault"]), &["No fix"]);
    assert_has(&home.run_in(&home.repository("blog"), &["fix", ERROR]), &["No fix"]);
}

#[test]
fn a_flaky_pass_teaches_nothing() {
    let home = Home::new();
    let agent = home.session("a");
    agent.failing_shell("pytest", ERROR);
    agent.shell("sleep 5; cat app.py; git status", "");
    agent.shell("pytest", "3 passed");
    agent.failing_shell("cargo test", "error: the port is taken");
    agent.edit("src/lib.rs", "let port = 0;");
    agent.failing_shell("cargo test", "error: the port is taken");
    agent.shell("cargo test", "3 passed");
    agent.stop();
    assert_eq!(home.texts("fix"), [""; 0]);
}

#[test]
fn each_error_on_the_way_gets_its_own_steps() {
    let home = Home::new();
    let agent = home.session("a");
    agent.failing_shell(
        "cargo build",
        "error[E0432]: unresolved import `serde`\nerror: could not compile `shop`",
    );
    agent.shell("cargo add serde", "");
    agent.failing_shell(
        "cargo build",
        "error[E0425]: cannot find value `total`\nerror: could not compile `shop`",
    );
    agent.edit("src/cart.rs", "let total = 0;");
    agent.shell("cargo build", "Finished");
    let fix = home.run(&["fix", "error[E0432]: unresolved import `serde`"]);
    assert_has(&fix, &["cargo add serde"]);
    assert_lacks(&fix, &["cart.rs"]);
    assert_has(&home.run(&["blame", "src/cart.rs"]), &["E0425"]);
}
