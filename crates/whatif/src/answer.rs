//! From trials to an answer, and from the answers of shards to the whole.

use std::collections::BTreeMap;

use sandtable_scenario::words::{count, duration, list, thousands};

use crate::{
    Answer, AnswerBody, Comparison, Headroom, Loss, Odds, Part, Question, Roll, SeedOutcome, Share, Size, Sizing,
    Usage, of_seconds,
};

const FORMAT: u32 = 1;

/// `parts` are the trials of `question`.
pub(crate) fn of(question: Question, parts: Vec<Part>) -> Answer {
    let (mut losses, mut seeds, mut whole) = (Vec::new(), Vec::new(), None);
    for part in parts {
        match part {
            Part::Loss(loss) => losses.push(loss),
            Part::Seed(outcome) => seeds.push(outcome),
            only => whole = Some(only),
        }
    }
    let (summary, has_problem, body) = match (&question, whole) {
        (Question::Headroom(group), Some(Part::Headroom(headroom))) => of_headroom(group, headroom),
        (Question::Size(sizing), Some(Part::Size(size))) => of_size(sizing, size),
        (_, Some(Part::Versions(comparison))) => of_versions(comparison),
        (_, Some(Part::Roll(roll))) => of_roll(roll),
        (_, Some(Part::Usage(usage))) => of_usage(usage),
        (Question::LoseEach(by), _) => of_losses("Losing", by, losses),
        (Question::DrainEach(by), _) => of_losses("Draining", by, losses),
        _ => of_seeds(seeds),
    };
    Answer { format: FORMAT, question, summary, has_problem, body, shard: None }
}

/// The summary, whether there is a problem, and the rest.
type Told = (String, bool, AnswerBody);

fn of_headroom(group: &str, headroom: Headroom) -> Told {
    let room = match headroom.headroom {
        0 => "no room for another allocation".to_owned(),
        allocs => format!("room for {}", count(allocs, "more allocation")),
    };
    let summary = format!("{group} has {room}, beside the {} placed", thousands(headroom.placed.into()));
    (summary, headroom.headroom == 0, AnswerBody::Headroom(headroom))
}

fn of_versions(comparison: Comparison) -> Told {
    let Comparison { from, to, changes, rows } = &comparison;
    let summary = match (changes.is_empty(), list(rows.iter().map(|row| &row.id), 4).as_str()) {
        (true, _) => format!("The run ends on {to} as it does on {from}"),
        (false, "") => format!("The run ends otherwise on {to} than on {from}"),
        (false, rows) => format!("The run ends otherwise on {to} than on {from}, because of {rows}"),
    };
    (summary, !changes.is_empty(), AnswerBody::Versions(comparison))
}

fn of_size(Sizing { machine, survive }: &Sizing, size: Size) -> Told {
    let after = survive.as_ref().map(|by| format!(", also after losing any one {by}")).unwrap_or_default();
    let summary = match size.machines {
        Some(fewest) => format!("Everything is placed on {fewest} of {machine}{after}; there are {} now", size.now),
        None => format!("No number of {machine} has everything placed{after}"),
    };
    (summary, size.machines.is_none_or(|fewest| fewest > size.now), AnswerBody::Size(size))
}

fn of_roll(roll: Roll) -> Told {
    let harmful = roll.outcomes.iter().filter(|turn| !turn.is_harmless()).count();
    let harm = if harmful == 0 { "does no harm".to_owned() } else { format!("does harm in {harmful} of them") };
    let (length, turns) = (duration(of_seconds(roll.seconds)), count(roll.outcomes.len(), "turn"));
    let has_problem = harmful > 0 || roll.outcomes.iter().any(Loss::was_failing);
    (format!("The roll takes {length} in {turns}, and {harm}"), has_problem, AnswerBody::Roll(roll))
}

fn of_usage(usage: Box<Usage>) -> Told {
    let Share { reserved, total, .. } = &usage.cluster;
    let [cpu, memory] =
        [(reserved.cpu, total.cpu), (reserved.memory, total.memory)].map(|(part, whole)| part * 100 / whole.max(1));
    (format!("Jobs reserve {cpu}% of the CPU and {memory}% of the memory"), false, AnswerBody::Usage(usage))
}

impl Loss {
    /// The causes of what is worse than before, each with the number of allocations that the loss has stranded.
    pub fn strandings(&self) -> impl Iterator<Item = (&String, Option<u32>, &String)> {
        let more =
            |group| Some(self.unplaced.get(group)?.saturating_sub(*self.unplaced_before.get(group).unwrap_or(&0)));
        self.causes.iter().map(move |(group, cause)| (group, more(group), cause)).filter(|it| it.1 != Some(0))
    }

    pub fn is_harmless(&self) -> bool {
        self.strandings().next().is_none() && !self.has_outage()
    }

    /// One that is not borne.
    fn has_outage(&self) -> bool {
        self.outage_seconds.keys().any(|group| !self.borne.contains(group))
    }

    fn was_failing(&self) -> bool {
        !self.unplaced_before.is_empty() || !self.failing_before.is_empty()
    }
}

fn of_losses(verb: &str, by: &str, outcomes: Vec<Loss>) -> Told {
    let stranding = outcomes.iter().filter(|it| it.strandings().any(|(_, more, _)| more.is_some())).count();
    let harming = outcomes.iter().filter(|it| it.strandings().any(|(_, more, _)| more.is_none())).count();
    let stopping = outcomes.iter().filter(|it| it.has_outage()).count();
    let total = count(outcomes.len(), "case");
    let harms = [
        (stranding, "strands allocations"),
        (harming, "kills or breaks work"),
        (stopping, "leaves a service with nothing running"),
    ];
    let harms =
        harms.into_iter().filter(|(cases, _)| *cases > 0).map(|(cases, harm)| format!("{harm} in {cases} of {total}"));
    let was_short = outcomes.iter().any(Loss::was_failing);
    let summary = match list(harms, 3).as_str() {
        "" => format!("{verb} any one {by} does no {}harm, in {total}", if was_short { "further " } else { "" }),
        harms => format!("{verb} one {by} {harms}"),
    };
    (summary, was_short || !outcomes.iter().all(Loss::is_harmless), AnswerBody::Loss { outcomes })
}

fn of_seeds(runs: Vec<SeedOutcome>) -> Told {
    let mut alike: BTreeMap<_, Vec<u64>> = BTreeMap::new();
    for SeedOutcome { seeds, unplaced, problems } in runs {
        alike.entry((unplaced, problems)).or_default().extend(seeds);
    }
    alike.values_mut().for_each(|seeds| seeds.sort());
    let mut outcomes: Vec<_> =
        alike.into_iter().map(|((unplaced, problems), seeds)| SeedOutcome { seeds, unplaced, problems }).collect();
    outcomes.retain(|outcome| !outcome.seeds.is_empty());
    outcomes.sort_by_key(|outcome| (std::cmp::Reverse(outcome.seeds.len()), outcome.seeds[0]));
    let total: usize = outcomes.iter().map(|outcome| outcome.seeds.len()).sum();
    let mut met: BTreeMap<&String, (usize, u64)> = BTreeMap::new();
    for (outcome, problem) in outcomes.iter().flat_map(|outcome| outcome.problems.iter().map(move |it| (outcome, it))) {
        let (times, seed) = met.entry(problem).or_insert((0, u64::MAX));
        (*times, *seed) = (*times + outcome.seeds.len(), outcome.seeds[0].min(*seed));
    }
    let odds = |(problem, (times, seed)): (&String, (usize, u64))| Odds {
        problem: problem.clone(),
        odds: times as f64 / total as f64,
        seed,
    };
    let problems: Vec<Odds> = met.into_iter().map(odds).collect();
    let well: usize = outcomes.iter().filter(|it| it.problems.is_empty()).map(|it| it.seeds.len()).sum();
    let summary = match (well, outcomes.len()) {
        _ if well == total => format!("All is well on each of {}", count(total, "seed")),
        (0, 1) => format!("The run goes wrong in the same way on each of {}", count(total, "seed")),
        (0, _) => format!("The run goes wrong on each of {}, and how is down to luck", count(total, "seed")),
        _ => format!("It is down to luck: all is well on {well} of {}", count(total, "seed")),
    };
    (summary, well < total, AnswerBody::Seeds { outcomes, problems })
}

impl Answer {
    /// The answer that the whole sweep would have given, from those of all its shards in any order.
    pub fn merge(mut parts: Vec<Answer>) -> Result<Answer, String> {
        if parts.iter().any(|part| part.format != FORMAT) {
            return Err(format!("this sandtable reads only shards of format {FORMAT}"));
        }
        let shards = parts.iter().map(|part| part.shard.clone()).collect::<Option<Vec<_>>>();
        let shards = shards.ok_or("one of these is a whole answer, not a shard")?;
        let (first, question) = (shards.first().ok_or("there is no shard to merge")?, parts[0].question.clone());
        let is_alike = shards.iter().all(|shard| (shard.count, &shard.scenario) == (first.count, &first.scenario));
        if !is_alike || parts.iter().any(|part| part.question != question) {
            return Err("these shards are not of one sweep: their files, options or questions differ".to_owned());
        }
        let times = |number: u32| shards.iter().filter(|shard| shard.number == number).count();
        if let Some(number) = (1..=first.count).find(|number| times(*number) != 1) {
            let fault = if times(number) == 0 { "is missing" } else { "is given twice" };
            return Err(format!("shard {number}/{} {fault}", first.count));
        }
        parts.sort_by_key(|part| part.shard.as_ref().map(|shard| shard.number));
        let trials = |part: Answer| match part.body {
            AnswerBody::Loss { outcomes } => outcomes.into_iter().map(Part::Loss).collect(),
            AnswerBody::Seeds { outcomes, .. } => outcomes.into_iter().map(Part::Seed).collect(),
            _ => Vec::new(),
        };
        // Trials are dealt to the shards in turn, so each one's position in its shard restores their order.
        let mut dealt: Vec<(usize, Part)> =
            parts.into_iter().flat_map(|part| trials(part).into_iter().enumerate()).collect();
        dealt.sort_by_key(|(position, _)| *position);
        Ok(of(question, dealt.into_iter().map(|(_, part)| part).collect()))
    }
}
