//! Finds the source files, and what each of them names.

use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The core's files without its tests, each with its name under `native/src` and its text.
pub fn rust_sources() -> Vec<(String, String)> {
    let mut found = sources("src", ".rs");
    found.retain(|(file, _)| !file.split('/').any(|it| it == "tests" || it == "tests.rs"));
    found
}

/// The Dart files, each with its name under `lib` and its text.
pub fn dart_sources() -> Vec<(String, String)> {
    sources("../lib", ".dart")
}

/// The name, relative to `root`, and the text of each file under it that ends in `suffix`.
fn sources(root: &str, suffix: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
    let (mut pending, mut found) = (vec![root.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|it| it.unwrap().path()));
        } else if name.ends_with(suffix) {
            found.push((name.replace('\\', "/"), fs::read_to_string(&path).unwrap()));
        }
    }
    assert!(!found.is_empty());
    found
}

/// Every path in `tokens`, with `use` groups spelt out. A method that is called is `.name`.
pub fn collect_paths(tokens: TokenStream, prefix: &str, paths: &mut Vec<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is = |at: usize, sign| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == sign);
    let is_group = |at: usize, delimiter| matches!(tokens.get(at), Some(TokenTree::Group(it)) if it.delimiter() == delimiter);
    let (mut path, mut at) = (prefix.to_owned(), 0);
    while let Some(token) = tokens.get(at) {
        at += 1;
        match token {
            TokenTree::Ident(name) if is(at, ':') && is(at + 1, ':') => {
                path += &format!("{name}::");
                at += 2;
                continue;
            }
            TokenTree::Ident(name) => {
                let is_call = at > 1 && is(at - 2, '.') && is_group(at, Delimiter::Parenthesis);
                paths.push(format!("{}{name}", if is_call { "." } else { &path }));
            }
            TokenTree::Group(_) if at > 1 && is(at - 2, '#') && is_for_tests(token) => {
                while at < tokens.len() && !is(at, ';') && !is_group(at, Delimiter::Brace) {
                    at += 1;
                }
                at += 1;
            }
            TokenTree::Group(group) => collect_paths(group.stream(), &path, paths),
            // A glob, or the start of type arguments.
            other if path != prefix || is(at - 1, '*') => paths.push(format!("{path}{other}")),
            _ => {}
        }
        path = prefix.to_owned();
    }
}

fn is_for_tests(attribute: &TokenTree) -> bool {
    let text = attribute.to_string().replace(' ', "");
    text == "[cfg(test)]" || text.starts_with("[cfg(all(test,")
}

/// The addresses in the directives of `source`, conditional ones included.
pub fn dart_imports(source: &str) -> Vec<&str> {
    let starts = std::iter::once(0).chain(source.match_indices('\n').map(|(at, _)| at + 1));
    (starts.map(|at| &source[at..]))
        .filter(|rest| {
            ["import ", "export ", "part "]
                .iter()
                .any(|it| rest.starts_with(it))
        })
        .flat_map(|rest| {
            rest.split(';')
                .next()
                .unwrap()
                .split(['\'', '"'])
                .skip(1)
                .step_by(2)
        })
        .collect()
}

/// The path under `lib`, in segments, that `import` leads to from `file`.
pub fn dart_target<'a>(file: &'a str, import: &'a str) -> Vec<&'a str> {
    let (mut target, relative) = match import.strip_prefix("package:livelite/") {
        Some(relative) => (Vec::new(), relative),
        None => (file.split('/').collect(), import),
    };
    target.pop();
    for part in relative.split('/') {
        match part {
            ".." => drop(target.pop()),
            _ => target.push(part),
        }
    }
    target
}
