//! Maximum spanning forests, by Kruskal's algorithm.

/// Takes `links` in the given order, heaviest first, and says which of them join two trees.
pub fn kruskal(vertex_count: usize, links: impl IntoIterator<Item = (usize, usize)>) -> impl Iterator<Item = bool> {
    let mut parents: Vec<usize> = (0..vertex_count).collect();
    links.into_iter().map(move |(one, other)| {
        let [one, other] = [one, other].map(|mut vertex| {
            while parents[vertex] != vertex {
                parents[vertex] = parents[parents[vertex]];
                vertex = parents[vertex];
            }
            vertex
        });
        parents[one] = other;
        one != other
    })
}
