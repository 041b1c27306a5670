//! The keys inside a task's `config` and a plugin's, from the drivers' schemas.

use sandtable_driver::schema::{Field, Schema, Shape};

use super::{Key, OpenBlock};

/// `None` unless the blocks lead into the `config` of a task whose driver is known and is written above it.
pub(super) fn of_task(blocks: &[OpenBlock]) -> Option<Vec<Key>> {
    let task = blocks.iter().position(|block| matches!(block.name, "task" | "sidecar_task"))?;
    let usual = if blocks[task].name == "sidecar_task" { Some("docker") } else { None };
    inside_config(Schema::of(blocks[task].driver.or(usual)?)?.task, &blocks[task + 1..])
}

/// Likewise for a `plugin` block of an agent's config.
pub(super) fn of_plugin(blocks: &[OpenBlock]) -> Option<Vec<Key>> {
    let (plugin, inner) = blocks.split_first().filter(|(first, _)| first.name == "plugin")?;
    inside_config(Schema::of_plugin(plugin.label?)?.plugin, inner)
}

fn inside_config(fields: &'static [Field], blocks: &[OpenBlock]) -> Option<Vec<Key>> {
    let (_, inner) = blocks.split_first().filter(|(first, _)| first.name == "config")?;
    // An object in a list has no name of its own.
    let fields =
        inner.iter().filter(|block| !block.name.is_empty()).try_fold(fields, |fields, block| {
            match fields.iter().find(|field| field.name == block.name)?.shape {
                Shape::Block(inner) | Shape::Blocks(inner) => Some(inner),
                _ => None,
            }
        })?;
    Some(fields.iter().map(key).collect())
}

fn key(field: &Field) -> Key {
    let takes = match field.shape {
        Shape::Text => "text",
        Shape::Bool => "boolean",
        Shape::Number => "number",
        Shape::List | Shape::Any => "list",
        Shape::Map | Shape::NumberMap => "map",
        Shape::Block(_) | Shape::Blocks(_) | Shape::OpenBlock => "block",
    };
    let required = if field.is_required { " Required." } else { "" };
    let since = field.since.map(|release| format!(" From Nomad {release}.")).unwrap_or_default();
    Key {
        name: field.name.to_owned(),
        takes: takes.to_owned(),
        about: Some(format!("{}{required}{since}", field.help)),
    }
}

#[cfg(test)]
mod tests {
    use crate::FileKind;
    use crate::editor::keys_at;

    fn has(kind: FileKind, before: &str, name: &str) -> bool {
        keys_at(kind, before).iter().any(|key| key.name == name)
    }

    #[test]
    fn a_config_has_the_keys_of_its_own_tasks_driver() {
        let first = "job \"a\" {\n group \"b\" {\n task \"c\" {\n driver = \"docker\"\n config {\n";
        assert!(has(FileKind::Jobspec, first, "image"));
        assert!(has(FileKind::Jobspec, &format!("{first} mounts = [{{ "), "readonly"));
        let second = format!("{first} }}\n }}\n task \"d\" {{\n driver = \"exec\"\n config {{\n");
        assert!(has(FileKind::Jobspec, &second, "command") && !has(FileKind::Jobspec, &second, "image"));
        assert_eq!(keys_at(FileKind::Jobspec, &first.replace("docker", "lxc")), []);
    }

    #[test]
    fn a_plugin_has_the_keys_of_its_driver() {
        assert!(has(FileKind::AgentConfig, "plugin \"docker\" {\n config {\n volumes {\n", "selinuxlabel"));
        assert!(has(FileKind::AgentConfig, "plugin \"nomad-driver-podman\" {\n config {\n", "socket_path"));
    }
}
