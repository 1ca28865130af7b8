use livelite::text::Order;

use crate::{Dice, localized};

/// An index needs a total order, and a patched list needs keys that agree with it.
#[test]
fn any_bytes_compare_as_their_keys_do() {
    let text = "a A á å aa c h H ch dz s l · ß 0 1 9 - \0 \u{1} \u{301} \u{306} \u{308} \u{30a} \u{323} \u{327} \u{34f} \
        и й ı I İ か カ ー ゝ \u{3099} เ ก \u{e33} \u{e48} 한 \u{1112} \u{1161} \u{11ab} 重 庆 \u{f71} \u{f73} \u{fb2} \
        \u{fffd} \u{fffe} \u{ffff} 🎉 \u{200d} \u{10ffff}";
    let mut pieces: Vec<_> = text.split(' ').map(str::as_bytes).collect();
    pieces.extend([
        b" " as &[u8],
        b"\x80",
        b"\xc3",
        b"\xe4\xb8",
        b"\xed\xa0\x80",
        b"\xf0\x9f",
        b"\xff",
    ]);
    let names = [
        "", "sv", "da", "cs", "hu", "tr", "vi", "ru", "th", "ja", "ko", "zh", "en-u-kn",
    ];
    let (mut dice, mut ties) = (Dice(1), 0);
    for order in names.map(localized).into_iter().chain([Order::unicode()]) {
        for _ in 0..30_000 {
            // A shared start has a path of its own.
            let start = dice.text(&pieces, 3);
            let [left, right] = [(); 2].map(|()| [&start[..], &dice.text(&pieces, 3)].concat());
            let [left_key, right_key] = [&left, &right].map(|text| {
                let mut key = Vec::new();
                order.append_key(text, &mut key);
                assert!(!key.contains(&0));
                key
            });
            let (shown, compared) = (
                [&left, &right].map(|it| it.escape_ascii().to_string()),
                order.compare(&left, &right),
            );
            assert_eq!(compared, left_key.cmp(&right_key), "{order:?}: {shown:?}");
            ties += usize::from(compared.is_eq() && left != right);
        }
    }
    assert!(ties > 1000);
}
