//! Seeded operations give what the standard library gives.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use sandtable_sorted::{Sort, SortedMap, SortedSet};

#[test]
fn a_map_grows_and_shrinks_as_a_btree_does() {
    for (seed, keys) in [(1, 3), (2, 200), (3, 3_000)] {
        let mut rng = Rng::with_seed(seed);
        let (mut own, mut std) = (SortedMap::<u32, u32>::new(), BTreeMap::new());
        for step in 0..20_000 {
            let (key, is_growing) = (rng.u32(..keys), step % 10_000 < 5_000);
            match rng.u8(..4) {
                0 | 1 if is_growing => assert_eq!(own.insert(key, step), std.insert(key, step)),
                0 | 1 => assert_eq!(own.pop_first(), std.pop_first()),
                2 => assert_eq!(own.remove(&key), std.remove(&key)),
                _ => assert_eq!(own.entry(key).or_insert(step), std.entry(key).or_insert(step)),
            }
            let key = rng.u32(..=keys);
            assert_eq!((own.get(&key), own.len()), (std.get(&key), std.len()));
            if step % 250 == 0 {
                assert!(own.iter().eq(&std) && own.iter().rev().eq(std.iter().rev()));
                assert!(own.iter_from(&key).eq(std.range(key..)));
                assert!(own.iter_mut().eq(&mut std));
                assert!(own.clone().into_iter().rev().eq(std.clone().into_iter().rev()));
                own.retain(|it, _| !(key..key + 20).contains(it));
                std.retain(|it, _| !(key..key + 20).contains(it));
            }
        }
    }
}

#[test]
fn the_two_ends_of_an_iterator_meet_once() {
    let mut rng = Rng::with_seed(4);
    for len in [0, 1, 127, 128, 129, 256, 700] {
        let (own, std): (SortedSet<u32>, BTreeSet<u32>) = ((0..len).collect(), (0..len).collect());
        let (mut own, mut std) = (own.iter(), std.iter());
        for _ in 0..len + 2 {
            assert_eq!(own.size_hint(), std.size_hint());
            if rng.bool() { assert_eq!(own.next(), std.next()) } else { assert_eq!(own.next_back(), std.next_back()) }
        }
    }
}

#[test]
fn the_order_of_insertion_does_not_show() {
    let (rising, mut falling): (SortedSet<u32>, SortedSet<u32>) = ((0..500).collect(), (0..500).rev().collect());
    assert_eq!(rising, falling);
    assert!(rising.cmp(&falling).is_eq());
    falling.remove(&300);
    assert!(rising != falling && rising < falling);
}

#[test]
fn json_is_in_order_and_the_last_of_two_keys_wins() {
    let map: SortedMap<String, u8> = serde_json::from_str(r#"{"b":1,"a":2,"b":3}"#).unwrap();
    assert_eq!(serde_json::to_string(&(map, SortedSet::from([2, 1]))).unwrap(), r#"[{"a":2,"b":3},[1,2]]"#);
}

#[test]
fn the_sort_is_stable() {
    let mut rng = Rng::with_seed(5);
    for len in (0..40).chain([1_000]) {
        let mut own: Vec<(u8, usize)> = (0..len).map(|index| (rng.u8(..8), index)).collect();
        let mut std = own.clone();
        own.order_by_key(|it| it.0);
        std.sort_by_key(|it| it.0);
        assert_eq!(own, std);
    }
}
