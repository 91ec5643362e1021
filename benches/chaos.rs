//! `just chaos [SEED]`: 200 jobs on two coordinators and four workers, with PostgreSQL, while a
//! process is killed or frozen every few seconds. Timeouts, the lease and slots are the defaults.
//!
//! The seed fixes the faults and the model's delays, though not how the processes interleave.

#![expect(clippy::unwrap_used, reason = "a failed unwrap is a failed trial")]

#[path = "../tests/cli/support/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod support;

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use support::cluster::{Coordinator, detach, new_store};
use support::process::Process;
use support::provider::{Provider, Reply};
use support::{Run, Sandbox};

const JOBS: usize = 200;
/// Extra jobs, whose cap is too low for them to finish their research.
const STARVED_JOBS: usize = 20;
const AMPLE_CAP: usize = 500_000;
const TIGHT_CAP: usize = 9000;
const WORKERS: usize = 4;
/// The default of both `cluster.timeout_secs` and `cluster.lease_secs`.
const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REPEATED: f64 = 0.05;
const LONGEST_TAKEOVER_SECS: f64 = 30.0;
const GIVE_UP_AFTER: Duration = Duration::from_mins(30);

/// Notes every write of a task's result or a job's, whoever makes it.
const WITNESS: &str = "
    CREATE TABLE commits (job TEXT, task TEXT, epoch BIGINT, at FLOAT8);
    CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE row JSONB := to_jsonb(NEW);
    BEGIN
        INSERT INTO commits SELECT coalesce(row->>'job', row->>'id'), row->>'task', epoch,
            extract(epoch FROM clock_timestamp()) FROM lease;
        RETURN NULL;
    END $$;
    CREATE TRIGGER witness AFTER INSERT OR UPDATE ON journal FOR EACH ROW EXECUTE FUNCTION witness();
    CREATE TRIGGER witness AFTER UPDATE OF result ON jobs FOR EACH ROW
        WHEN (NEW.result IS NOT NULL) EXECUTE FUNCTION witness();";

const FAILURES: &str = "
    SELECT job, record::jsonb->>'step', record::jsonb->>'failure' FROM journal
    WHERE failed = 1 AND record::jsonb->>'capped' = 'false'";

fn sql(store: &str, query: &str) -> String {
    Command::new("psql").args([store, "-Atc", query]).exits(0).stdout.trim().to_owned()
}

/// Each job is about a bridge of its own, so that the model can tell whom to bill.
fn bridge(job: usize) -> String {
    let letter = |place: usize| char::from(b'a' + (job / place % 26) as u8);
    format!("Zeph{}{}ton", letter(26), letter(1))
}

fn cap(job: usize) -> usize {
    if job < JOBS { AMPLE_CAP } else { TIGHT_CAP }
}

fn submit(sandbox: &Sandbox, coordinator: &Coordinator, job: usize) -> String {
    let name = format!("{} bridge", bridge(job));
    let voices = [("Gulls", 48), ("Ferries", 48), ("Anglers", 61)];
    for (subject, cost) in voices {
        let facts = format!(
            "The {name} opened in May 1998.\n\nThe {name} cost £{cost} million.\n\nThe {name} carries 9,000 cars a day."
        );
        let filler = format!("{subject} ").repeat(40);
        sandbox.write(&format!("docs/{job}/{subject}.txt"), format!("{facts}\n\n{filler}"));
    }
    let question = format!(
        "When did the {name} open, what did the {name} cost, and what does the {name} carry?"
    );
    let (docs, out) = (format!("docs/{job}"), format!("out/{job}"));
    let mut research = coordinator.client(sandbox, &["research", &question, "--docs", &docs]);
    detach(research.args(["--out", &out, "--max-tokens", &cap(job).to_string()]))
}

/// A model that takes a moment to answer, and keeps each job's bill.
fn model(seed: u64, bills: Arc<Mutex<Vec<usize>>>) -> Provider {
    let delays = Mutex::new(fastrand::Rng::with_seed(seed));
    Provider::with(move |request, honest| {
        let job = (0..JOBS + STARVED_JOBS).find(|job| request.prompt().contains(&bridge(*job)));
        let (input, output) = request.bill(&honest.to_string());
        bills.lock().unwrap()[job.expect("every prompt names its bridge")] += input + output;
        let delay = delays.lock().unwrap().u64(50..450);
        std::thread::sleep(Duration::from_millis(delay));
        Reply::Json(honest)
    })
}

struct Victim {
    command: Command,
    /// `None` while it is dead.
    process: Option<Process>,
    is_coordinator: bool,
    /// When it is to be woken or started again.
    down_until: Option<Instant>,
}

impl Victim {
    fn revive_if_due(&mut self) {
        if self.down_until.take_if(|until| *until <= Instant::now()).is_some() {
            match &self.process {
                Some(frozen) => frozen.signal("CONT"),
                None => self.process = Some(Process::start(&mut self.command)),
            }
        }
    }
}

#[derive(Default)]
struct Faults {
    kills: usize,
    freezes: usize,
    /// When each leader was struck down, and its epoch.
    depositions: Vec<(f64, u64)>,
}

impl Faults {
    /// Strikes any process that is up, but leaves one coordinator standing.
    fn strike(&mut self, victims: &mut [Victim], store: &str, rng: &mut fastrand::Rng) {
        let lease = sql(store, "SELECT epoch, holder FROM lease");
        let (epoch, holder) = lease.split_once('|').unwrap();
        let epoch: u64 = epoch.parse().unwrap();
        let is_settled = self.depositions.last().is_none_or(|(_, deposed)| epoch > *deposed)
            && victims.iter().all(|victim| !victim.is_coordinator || victim.down_until.is_none());
        let able = victims.iter_mut().filter(|victim| victim.down_until.is_none());
        let able: Vec<_> = able.filter(|victim| is_settled || !victim.is_coordinator).collect();
        let Some(victim) = rng.choice(able) else { return };
        let process = victim.process.as_ref().unwrap();
        let is_leader = holder.ends_with(&format!("-{}", process.id()));
        let brief = Duration::from_millis(rng.u64(1000..4000));
        let (is_kill, outlasts_timeout) = (rng.bool(), rng.bool());
        if is_leader && (is_kill || outlasts_timeout) {
            self.depositions.push((SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64(), epoch));
        }
        let down_for = if is_kill {
            (self.kills, victim.process) = (self.kills + 1, None);
            brief
        } else {
            self.freezes += 1;
            process.signal("STOP");
            if outlasts_timeout { TIMEOUT + brief } else { brief }
        };
        victim.down_until = Some(Instant::now() + down_for);
    }

    /// From each deposition to the first result that a successor committed.
    fn takeovers(&self, store: &str) -> Vec<f64> {
        let took = |(at, epoch): &(f64, u64)| {
            let first = sql(store, &format!("SELECT min(at) FROM commits WHERE epoch > {epoch}"));
            Some(first.parse::<f64>().ok()? - at)
        };
        self.depositions.iter().filter_map(took).collect()
    }
}

fn with_default_timeouts(mut command: Command) -> Command {
    command.env_remove("TERCET_CLUSTER__TIMEOUT_SECS").env_remove("TERCET_CLUSTER__LEASE_SECS");
    command
}

/// Runs the faults until no job is open, and then brings every process back.
fn storm(victims: &mut [Victim], store: &str, seed: u64) -> Faults {
    let (mut faults, mut rng) = (Faults::default(), fastrand::Rng::with_seed(seed));
    let (began, mut next) = (Instant::now(), Instant::now());
    let open = "SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')";
    loop {
        next += Duration::from_millis(rng.u64(2000..5000));
        while Instant::now() < next {
            victims.iter_mut().for_each(Victim::revive_if_due);
            std::thread::sleep(Duration::from_millis(100));
        }
        assert!(began.elapsed() < GIVE_UP_AFTER, "{} jobs never ended", sql(store, open));
        if sql(store, open) == "0" {
            break;
        }
        faults.strike(victims, store, &mut rng);
    }
    for victim in victims {
        victim.down_until = victim.down_until.map(|_| began);
        victim.revive_if_due();
    }
    faults
}

fn main() {
    let seed = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1);
    let bills = Arc::new(Mutex::new(vec![0; JOBS + STARVED_JOBS]));
    let (sandbox, model) = (Sandbox::new(), model(seed, bills.clone()));
    let store = new_store(&sandbox);
    assert!(store.starts_with("postgres"), "this needs PostgreSQL: run `just chaos`");

    let mut commands = [(); 2].map(|()| with_default_timeouts(sandbox.serve(&store, &model)));
    let coordinators = commands.each_mut().map(Coordinator::start);
    sql(&store, WITNESS);
    let jobs: Vec<_> =
        (0..JOBS + STARVED_JOBS).map(|job| submit(&sandbox, &coordinators[job % 2], job)).collect();

    let (mut victims, mut doors) = (Vec::new(), Vec::new());
    for (mut command, Coordinator { process, api, door }) in commands.into_iter().zip(coordinators)
    {
        command.args(["--listen", api.trim_start_matches("http://"), "--cluster-listen", &door]);
        victims.push(Victim {
            command,
            process: Some(process),
            is_coordinator: true,
            down_until: None,
        });
        doors.push(door);
    }
    for number in 1..=WORKERS {
        let worker = sandbox.worker(&format!("worker-{number}"), &[&doors[0], &doors[1]]);
        let mut command = with_default_timeouts(worker);
        let process = Some(Process::start(&mut command));
        victims.push(Victim { command, process, is_coordinator: false, down_until: None });
    }
    let began = Instant::now();
    let faults = storm(&mut victims, &store, seed);
    let (kills, freezes, secs) = (faults.kills, faults.freezes, began.elapsed().as_secs());
    println!("Seed {seed}: {kills} kills and {freezes} freezes in {secs} s");

    let state = |(job, id): (usize, &String)| {
        let out = format!("out/{job}");
        sandbox.tercet(&["export", id, "--out", &out, "--store", &store]).exits(0);
        sandbox.tercet(&["audit", &out]).exits(0);
        let report: Value =
            serde_json::from_str(&sandbox.read(&format!("{out}/report.json"))).unwrap();
        (report["state"].clone(), report["conclusion"].clone())
    };
    let states: Vec<_> = jobs.iter().enumerate().map(state).collect();
    let done = states[..JOBS].iter().filter(|(_, conclusion)| conclusion == "answered").count();
    let partial = states[JOBS..].iter().filter(|(state, _)| state == "partial").count();
    println!("Jobs answered and audited: {done} of {JOBS}");
    println!("Starved jobs stopped by their cap, and audited: {partial} of {STARVED_JOBS}");
    let failures = sql(&store, FAILURES);
    println!("Tasks that failed for any cause but a cap: {}", failures.lines().count());
    failures.lines().for_each(|failure| println!("  {failure}"));

    let twice =
        "SELECT count(*) FROM (SELECT FROM commits GROUP BY job, task HAVING count(*) > 1) t";
    let (twice, commits) = (sql(&store, twice), sql(&store, "SELECT count(*) FROM commits"));
    println!("Results committed twice: {twice} of {commits}");
    let bills = bills.lock().unwrap().clone();
    let over = bills.iter().enumerate().filter(|(job, bill)| **bill > cap(*job)).count();
    println!("Jobs that the model billed beyond their cap: {over}");

    let requests = model.requests();
    let distinct: BTreeSet<_> =
        requests.iter().map(|call| call.body["messages"].to_string()).collect();
    let (calls, repeated) = (requests.len(), requests.len() - distinct.len());
    let share = repeated as f64 / calls as f64;
    println!("Repeated calls: {repeated} of {calls}, or {:.1}%", share * 100.0);
    let takeovers = faults.takeovers(&store);
    let longest = takeovers.iter().copied().fold(0.0, f64::max);
    let mean = takeovers.iter().sum::<f64>() / takeovers.len() as f64;
    println!(
        "Takeovers: {}, in {mean:.1} s on average and {longest:.1} s at most",
        takeovers.len()
    );

    drop(victims);
    assert_eq!((done, partial, twice.as_str(), over), (JOBS, STARVED_JOBS, "0", 0));
    assert!(share < MOST_REPEATED && !takeovers.is_empty() && longest < LONGEST_TAKEOVER_SECS);
}
