//! Which task goes next, and to which worker.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use tercet_proto::{JobId, Priority};

use super::crew::{Member, SessionId};
use super::pending::Pending;

/// How long a slot stays empty so that a claim's path can go to a worker that has none of the others.
const SPREAD_PATIENCE: Duration = Duration::from_secs(2);

pub type Crew = BTreeMap<SessionId, Member>;

/// What a job, or a whole batch, is getting.
#[derive(Default, Clone, Copy)]
struct Share {
    running: usize,
    last_served: u64,
}

#[derive(Default)]
pub struct Schedule {
    #[expect(clippy::vec_box, reason = "tasks are large, and move between here and their leases")]
    pub queue: Vec<Box<Pending>>,
    shares: HashMap<String, Share>,
    served: u64,
    /// The workers that have had one of each claim's paths.
    paths: HashMap<JobId, HashMap<String, Vec<u64>>>,
}

impl Schedule {
    /// Lowest first: by priority, then the group that has least, then the group's oldest job.
    fn rank(&self, task: &Pending) -> (Reverse<Priority>, usize, u64, u64) {
        let job = &task.request.job;
        let share = self.shares.get(job.group()).copied().unwrap_or_default();
        (Reverse(job.run.spec.priority), share.running, share.last_served, job.arrival)
    }

    fn has_sibling_on(&self, task: &Pending, worker: &Member) -> bool {
        let workers = task.claim().and_then(|claim| self.paths.get(task.job())?.get(claim));
        workers.is_some_and(|workers| workers.contains(&worker.instance))
    }

    fn best(&self, wanted: impl Fn(&Pending) -> bool) -> Option<usize> {
        let candidates = self.queue.iter().enumerate().filter(|(_, task)| wanted(task));
        candidates.min_by_key(|(_, task)| self.rank(task)).map(|(position, _)| position)
    }

    /// Takes the next task that some worker can start now.
    pub fn next(&mut self, crew: &Crew) -> Option<(SessionId, Box<Pending>)> {
        let mut free: Vec<_> = crew.iter().filter(|(_, worker)| worker.has_free_slot()).collect();
        if free.is_empty() {
            return None;
        }
        free.sort_by_key(|(_, worker)| (worker.status.running, worker.status.tasks_done));

        // A suspect needs a worker to itself, so the least busy one is left to run dry.
        let isolation = self.best(Pending::is_suspect).and_then(|position| {
            let job = self.queue[position].job();
            let able = crew.iter().filter(|(_, worker)| worker.can_serve(job) && !worker.isolating);
            Some((position, able.min_by_key(|(_, worker)| worker.status.running)?))
        });
        if let Some((position, (session, worker))) = isolation {
            if worker.status.running == 0 {
                return Some((*session, self.queue.remove(position)));
            }
            free.retain(|(other, _)| *other != session);
        }

        let suits = |task: &Pending, worker: &Member| {
            let able = || crew.values().filter(|other| other.can_serve(task.job()));
            let is_untried = |other: &Member| !task.failed_on.contains(&other.instance);
            let is_fit = |other: &Member| is_untried(other) || !able().any(is_untried);
            let is_fresh = |other: &Member| is_fit(other) && !self.has_sibling_on(task, other);
            let is_impatient = task.passed_over.is_some_and(|at| at.elapsed() >= SPREAD_PATIENCE);
            !task.is_suspect()
                && worker.can_serve(task.job())
                && is_fit(worker)
                && (is_fresh(worker) || is_impatient || !able().any(is_fresh))
        };
        let Some(position) = self.best(|task| free.iter().any(|(_, worker)| suits(task, worker)))
        else {
            let now = Instant::now();
            self.queue
                .iter_mut()
                .for_each(|task| task.passed_over = task.passed_over.or(Some(now)));
            return None;
        };
        let task = &self.queue[position];
        let suited = free.iter().filter(|(_, worker)| suits(task, worker));
        let (session, _) = suited.min_by_key(|(_, worker)| self.has_sibling_on(task, worker))?;
        Some((**session, self.queue.remove(position)))
    }

    pub fn started(&mut self, task: &Pending, worker: &Member) {
        self.served += 1;
        let share = self.shares.entry(task.request.job.group().to_owned()).or_default();
        *share = Share { running: share.running + 1, last_served: self.served };
        if let Some(claim) = task.claim() {
            let claims = self.paths.entry(task.job().clone()).or_default();
            claims.entry(claim.to_owned()).or_default().push(worker.instance);
        }
    }

    pub fn stopped(&mut self, task: &Pending) {
        if let Some(share) = self.shares.get_mut(task.request.job.group()) {
            share.running = share.running.saturating_sub(1);
        }
    }

    pub fn forget(&mut self, job: &JobId) {
        self.queue.retain(|task| !task.is_abandoned());
        self.paths.remove(job);
        self.shares.retain(|_, share| share.running > 0);
    }
}
