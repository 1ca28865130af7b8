//! No file may import itself by way of others, so that each can be read after those that it uses.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use proc_macro2::{TokenStream, TokenTree};

use crate::source::{collect_paths, dart_imports, dart_sources, dart_target, rust_sources};

/// The files that each file imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// One file of the core.
struct Module {
    file: String,
    /// The path behind each name that a `use` brings in.
    aliases: HashMap<String, String>,
    /// The paths that its code names. One that it only passes on with `pub use` is left out.
    paths: Vec<String>,
}

impl Module {
    fn parse(file: &str, source: &str) -> Self {
        let (mut aliases, mut code) = (HashMap::new(), Vec::<TokenTree>::new());
        let mut tokens = source.parse::<TokenStream>().expect(file).into_iter();
        while let Some(token) = tokens.next() {
            if token.to_string() != "use" {
                code.push(token);
                continue;
            }
            let tree = tokens.by_ref().take_while(|it| it.to_string() != ";");
            let tree: TokenStream = tree.collect();
            let mut paths = Vec::new();
            collect_paths(tree.clone(), "", &mut paths);
            for path in paths {
                let path = path.trim_end_matches("::self");
                aliases.insert(
                    path.rsplit("::").next().unwrap().to_owned(),
                    path.to_owned(),
                );
            }
            if !code.iter().rev().take(2).any(|it| it.to_string() == "pub") {
                code.extend(tree);
            }
            code.extend(";".parse::<TokenStream>().unwrap());
        }
        let mut paths = Vec::new();
        collect_paths(code.into_iter().collect(), "", &mut paths);
        // A lone word in lower case is more likely a variable than a module or a function.
        paths.retain(|it| it.contains("::") || it.starts_with(char::is_uppercase));
        let file = file.to_owned();
        Self {
            file,
            aliases,
            paths,
        }
    }
}

/// The module that defines what `path` names in the module `from`. Modules are named as `/a/b`.
fn definer(modules: &HashMap<String, Module>, from: &str, path: &str) -> String {
    let mut at = from.to_owned();
    for name in path.split("::") {
        let child = format!("{at}/{name}");
        match name {
            "crate" => at.clear(),
            "super" => at.truncate(at.rfind('/').unwrap()),
            "self" => {}
            _ if modules.contains_key(&child) => at = child,
            _ => match modules[&at].aliases.get(name) {
                Some(alias) if !alias.starts_with(name) => at = definer(modules, &at, alias),
                _ => break,
            },
        }
        if name.starts_with(char::is_uppercase) {
            break;
        }
    }
    at
}

fn rust_imports(sources: &[(String, String)]) -> Imports {
    let modules: HashMap<_, _> = (sources.iter())
        .map(|(file, source)| {
            let name = format!("/{}", file.trim_end_matches(".rs"));
            let name = name.trim_end_matches("/mod").trim_end_matches("/lib");
            (name.to_owned(), Module::parse(file, source))
        })
        .collect();
    (modules.iter())
        .map(|(name, module)| {
            let file_of = |path: &String| modules[&definer(&modules, name, path)].file.clone();
            (
                module.file.clone(),
                module.paths.iter().map(file_of).collect(),
            )
        })
        .collect()
}

fn dart_file_imports(sources: &[(String, String)]) -> Imports {
    (sources.iter())
        .map(|(file, source)| {
            let imports = dart_imports(source).into_iter();
            (
                file.clone(),
                imports.map(|it| dart_target(file, it).join("/")).collect(),
            )
        })
        .collect()
}

/// The shortest way from `start` back to itself through other files.
fn circle_through<'a>(imports: &'a Imports, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::from([start]));
    while let Some(way) = ways.pop_front() {
        for next in imports.get(way[way.len() - 1]).into_iter().flatten() {
            if next == start && way.len() > 1 {
                return Some(way);
            }
            if seen.insert(next) {
                ways.push_back([&way[..], &[next]].concat());
            }
        }
    }
    None
}

fn circles(imports: &Imports) -> Vec<String> {
    let found: BTreeSet<_> = (imports.keys())
        .filter_map(|file| circle_through(imports, file))
        .map(|mut circle| {
            // Each circle is found from all of its files, and should be reported once.
            let first = (0..circle.len()).min_by_key(|&at| circle[at]).unwrap();
            circle.rotate_left(first);
            circle.join(" -> ")
        })
        .collect();
    found.into_iter().collect()
}

#[test]
fn no_files_import_each_other() {
    let mut found = circles(&rust_imports(&rust_sources()));
    found.extend(circles(&dart_file_imports(&dart_sources())));
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

fn owned(files: &[(&str, &str)]) -> Vec<(String, String)> {
    let own = |&(file, source): &(&str, &str)| (file.to_owned(), source.to_owned());
    files.iter().map(own).collect()
}

#[test]
fn follows_a_name_to_the_file_that_defines_it() {
    let circles_with = |parent, second| {
        circles(&rust_imports(&owned(&[
            ("lib.rs", "mod a;"),
            ("a/mod.rs", parent),
            ("a/b.rs", "use crate::a::{C, Own};"),
            ("a/c.rs", second),
        ])))
    };
    let parent = "mod b; mod c; pub use b::B; pub(crate) use c::C; struct Own;";
    assert_eq!(circles_with(parent, "#[cfg(test)] use super::B;"), [""; 0]);
    assert_eq!(
        circles_with(parent, "fn f(_: super::B) {}"),
        ["a/b.rs -> a/c.rs"]
    );
    assert_eq!(
        circles_with(parent, "use super::{b::{self}};"),
        ["a/b.rs -> a/c.rs"]
    );
    let parent = "mod b; mod c; pub use b::B; struct Own(B);";
    assert_eq!(circles_with(parent, ""), ["a/b.rs -> a/mod.rs"]);
}

#[test]
fn notices_a_circle_in_dart() {
    let imports = dart_file_imports(&owned(&[
        ("src/a.dart", "import 'b/b.dart';"),
        ("src/b/b.dart", "export '../c.dart';"),
        (
            "src/c.dart",
            "import 'dart:io';\nimport 'package:livelite/src/a.dart';",
        ),
    ]));
    assert_eq!(
        circles(&imports),
        ["src/a.dart -> src/b/b.dart -> src/c.dart"]
    );
}
