//! Files that try something on a group, written for a user who could not guess their syntax.

use sandtable_advice::site::Site;
use sandtable_model::job::Task;
use sandtable_model::written::Path;
use sandtable_scenario::editor::{closed_steps, relative};
use sandtable_scenario::files::{append_to_file, base_name};
use sandtable_scenario::{Files, Run, steps};
use sandtable_syntax::hcl;

/// A next version of the group's jobspec that replaces its allocations, and the steps with one that runs it.
pub fn with_update(run: &Run, group: &str) -> Result<Files, String> {
    let site = Site::named(run, group)?;
    let origin = site.origin().ok_or("its job comes from no jobspec; paste the output of `nomad job inspect`")?;
    let task = site.group.tasks.iter().min_by_key(|task| task.hook().is_some()).ok_or("it has no task")?;
    let (path, value) = change(site, task);
    let text = origin.source_map.set(&path, &hcl::quote(&value));
    let text = text.ok_or("its jobspec cannot be edited for you; paste a changed one, which is then run next")?;
    let name = next_name(run, origin.source_map.file());

    let steps_name = run.setup.steps_name();
    let mut words = origin.words.clone();
    words.pop();
    words.push(relative(steps_name, &name));
    let command = words.iter().fold("nomad".to_owned(), |line, word| line + " " + &steps::quote(word));
    let steps = append_to_file(&closed_steps(&run.setup), &format!("{command}\nsettle"));
    Ok(Files::from_iter([(name.as_str(), text), (steps_name, steps)]))
}

/// `cluster.hcl` with a `workload` block in which the group's tasks fail. If an update has replaced the group's
/// allocations, only that version does, which shows what a bad release does to a good one.
pub fn with_crash(run: &Run, group: &str) -> Result<Files, String> {
    let site = Site::named(run, group)?;
    let job = if site.job.parent_id.is_empty() { &site.job.id } else { &site.job.parent_id };
    let label = hcl::quote(&format!("{job}.{}", site.group.name));
    let mut live = site.state().allocs_of(site.id).filter(|it| site.owns(it) && !it.is_terminal()).peekable();
    let is_replaced = live.peek().is_some() && live.all(|it| it.stamp.create_index > site.job.job_modify_index);
    let settings = if site.job.version > 0 && is_replaced {
        format!("  job_version = {}\n  run_for     = \"5s\"\n  exit_code   = 1", site.job.version)
    } else {
        "  run_for   = \"5s\"\n  exit_code = 1".to_owned()
    };
    let name = run.setup.cluster_name();
    let text = append_to_file(run.setup.text(name), &format!("\nworkload {label} {{\n{settings}\n}}"));
    Ok(Files::from_iter([(name, text)]))
}

/// `web-2.nomad.hcl` after `web.nomad.hcl`, and `web-3.nomad.hcl` after that.
fn next_name(run: &Run, name: &str) -> String {
    let (stem, ending) = name.split_at(name.len() - base_name(name).trim_start_matches(|it| it != '.').len());
    let stem = match stem.rsplit_once('-') {
        Some((head, serial)) if serial.parse::<u32>().is_ok() => head,
        _ => stem,
    };
    let mut names = (2..).map(|serial| format!("{stem}-{serial}{ending}"));
    names.find(|name| run.setup.files.get(name).is_none()).unwrap_or_default()
}

/// A new image if the task has one, and else a new value in its `meta`. Nomad replaces an allocation for either.
fn change(site: Site, task: &Task) -> (Path, String) {
    let (own, version) = (site.task_path(&task.name), site.job.version + 1);
    let image_path = own.child("config").child("image");
    match task.config["image"].as_str() {
        Some(image) if site.is_written(&image_path) => (image_path, next_image(image)),
        _ => (own.child("meta").child("release"), version.to_string()),
    }
}

/// The image with the last number of its tag raised, or with the tag `2` if it has no such number.
fn next_image(image: &str) -> String {
    let image = image.split_once('@').map_or(image, |(name, _digest)| name);
    let (name, tag) = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, ""));
    let end = tag.trim_end_matches(|it: char| !it.is_ascii_digit()).len();
    let start = tag[..end].trim_end_matches(|it: char| it.is_ascii_digit()).len();
    match tag[start..end].parse::<u32>() {
        Ok(number) => format!("{name}:{}{}{}", &tag[..start], u64::from(number) + 1, &tag[end..]),
        Err(_) => format!("{name}:2"),
    }
}

#[cfg(test)]
mod tests {
    use super::next_image;

    #[test]
    fn the_next_image_has_another_tag() {
        for (image, next) in [
            ("redis:7", "redis:8"),
            ("shop:1.9-alpine", "shop:1.10-alpine"),
            ("nginx:latest", "nginx:2"),
            ("registry:5000/shop", "registry:5000/shop:2"),
            ("shop@sha256:00ff", "shop:2"),
        ] {
            assert_eq!(next_image(image), next);
        }
    }
}
