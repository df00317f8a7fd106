//! The memory and cores that this process may use.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::thread::available_parallelism;

/// The cores that the process may use, within its affinity mask and its container's quota.
pub fn usable_cores() -> usize {
    available_parallelism().map_or(1, usize::from)
}

/// The container's memory limit, or the machine's RAM if that is less.
pub fn machine_memory_bytes() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let info = rustix::system::sysinfo();
        let ram_bytes = info.totalram as u64 * u64::from(info.mem_unit);
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        cgroup_limit(&groups, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX).min(ram_bytes)
    });
    *BYTES
}

/// The lowest limit on the process's group or any above it. A container may be told its group's
/// full path yet see that group mounted as the root, which walking upwards also covers.
fn cgroup_limit(groups: &str, mount: &Path) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = if controllers.is_empty() {
            (mount.to_owned(), "memory.max")
        } else if controllers.split(',').any(|controller| controller == "memory") {
            (mount.join("memory"), "memory.limit_in_bytes")
        } else {
            return None;
        };
        let read = |group| fs::read_to_string(root.join::<&Path>(group).join(file)).ok();
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| read(group)?.trim().parse::<u64>().ok()).min()
    };
    groups.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(groups: &str, files: &[(&str, &str)], expected: Option<u64>) {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(cgroup_limit(groups, mount.path()), expected);
    }

    #[test]
    fn finds_the_lowest_limit_in_either_version() {
        check("0::/\n", &[("memory.max", "4096\n")], Some(4096));
        check("0::/\n", &[("memory.max", "max\n")], None);
        check("0::/a/b\n", &[("a/b/memory.max", "900\n"), ("a/memory.max", "700\n")], Some(700));
        check("0::/a\n", &[("b/memory.max", "700\n")], None);
        let v1 = [("memory/memory.limit_in_bytes", "512\n")];
        check("3:cpu:/docker/x\n2:memory:/docker/x\n0::/\n", &v1, Some(512));
        check("3:cpu:/docker/x\n", &v1, None);
    }
}
