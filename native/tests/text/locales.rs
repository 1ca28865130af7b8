use livelite::text::Locale;

use crate::localized;

#[test]
fn names_are_stored_as_android_stores_them_and_read_back() {
    for (given, stored) in [
        ("sv", "sv"),
        ("sv-SE", "sv_SE"),
        ("SV_se", "sv_SE"),
        ("sv_SE.UTF-8", "sv_SE"),
        ("de_DE@euro", "de_DE"),
        ("es-419", "es_419"),
        ("zh_Hant_TW", "zh_TW_#Hant"),
        ("sr-Latn", "sr__#Latn"),
        ("de-DE-u-co-phonebk", "de_DE_#u-co-phonebk"),
        ("zh-Hans-CN-u-co-stroke", "zh_CN_#Hans_u-co-stroke"),
        ("en-u-kn", "en__#u-kn"),
        ("en_US_POSIX", "en_US_posix"),
        ("th_TH_TH_#u-nu-thai", "th_TH_#u-nu-thai"),
        ("iw_IL", "he_IL"),
        ("kkj", "kkj"),
        ("und", ""),
        ("C.UTF-8", ""),
        ("", ""),
    ] {
        let locale = Locale::parse(given).expect(given);
        assert_eq!(locale.name, stored);
        assert_eq!(Locale::parse(stored), Some(locale));
    }
}

#[test]
fn what_names_no_language_is_unknown() {
    for name in [
        "xx", "zz_ZZ", "qqq", "swedish", "s", "sv SE", "sv\0", "св", "-", "#", "#Latn", "12",
    ] {
        assert_eq!(Locale::parse(name), None, "{name}");
    }
}

#[test]
fn locales_have_one_order_if_they_have_the_same_rules() {
    for (a, b) in [
        ("en_US", ""),
        ("de", "it"),
        ("sv_FI", "sv"),
        ("nb", "no"),
        ("zh_TW", "zh-Hant"),
    ] {
        assert_eq!(localized(a), localized(b));
    }
    for (a, b) in [
        ("sv", "de"),
        ("zh_TW", "zh"),
        ("de-u-co-phonebk", "de"),
        ("en-u-kn", "en"),
    ] {
        assert_ne!(localized(a), localized(b));
    }
    assert_eq!(localized("en-u-co-phonebk"), localized("en"));
}
