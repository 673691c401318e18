//! Maximum spanning forests, by Kruskal's algorithm.

use petgraph::unionfind::UnionFind;

/// Takes `links` in the given order, heaviest first, and says which of them join two trees.
pub fn kruskal(vertex_count: usize, links: impl IntoIterator<Item = (usize, usize)>) -> impl Iterator<Item = bool> {
    let mut trees = UnionFind::new(vertex_count);
    links.into_iter().map(move |(one, other)| trees.union(one, other))
}
