//! Named points at which a test can make the program panic, hang or die.
//!
//! `TERCET_FAILPOINTS` lists `NAME=ACTION` pairs, split by commas. `NAME` is the start of a step's
//! name. `panic` and `hang` strike the first time that each such step is reached, and
//! `panic-always` every time. `abort` ends the process, and `freeze` stops it until SIGCONT. Without the `failpoints` feature, none of this is compiled.

#[cfg(feature = "failpoints")]
pub async fn reach(point: &str) {
    static REACHED: std::sync::LazyLock<dashmap::DashSet<String>> =
        std::sync::LazyLock::new(Default::default);
    let rules = std::env::var("TERCET_FAILPOINTS").unwrap_or_default();
    let mut rules = rules.split(',').filter_map(|rule| rule.split_once('='));
    let Some((_, action)) = rules.find(|(name, _)| point.starts_with(name)) else { return };
    if REACHED.insert(point.to_owned()) || action == "panic-always" {
        eprintln!("failpoint {point}: {action}");
        match action {
            "hang" => std::future::pending().await,
            "abort" => std::process::exit(134),
            "freeze" => {
                let own = std::process::id().to_string();
                let _ = std::process::Command::new("kill").args(["-STOP", &own]).status();
            }
            _ => panic!("failpoint {point}"),
        }
    }
}

#[cfg(not(feature = "failpoints"))]
pub fn reach(_point: &str) -> impl Future<Output = ()> {
    std::future::ready(())
}
