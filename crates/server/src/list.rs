//! What every list shares: its order, `filter`, `reverse` and pages.

use sandtable_cluster::Refusal;
use sandtable_model::Uuid;
use serde::Serialize;
use serde_json::Value;

use crate::call::{Answer, Call};
use crate::filter::Filter;
use crate::request::Reply;

/// An item's place in its list, which is also the token of a page that begins with it.
pub(crate) trait Key: Ord + Sized {
    fn token(&self) -> String;
    fn from_token(token: &str) -> Option<Self>;
}

/// An id or a name.
impl Key for String {
    fn token(&self) -> String {
        self.clone()
    }

    fn from_token(token: &str) -> Option<String> {
        Some(token.to_owned())
    }
}

/// A namespace, and an id within it.
impl Key for (String, String) {
    fn token(&self) -> String {
        format!("{}.{}", self.0, self.1)
    }

    fn from_token(token: &str) -> Option<Self> {
        token.split_once('.').map(|(namespace, id)| (namespace.to_owned(), id.to_owned()))
    }
}

/// The index at which an object was made, and its id.
impl Key for (u64, Uuid) {
    fn token(&self) -> String {
        format!("{}.{}", self.0, self.1)
    }

    fn from_token(token: &str) -> Option<Self> {
        let (index, id) = token.split_once('.')?;
        index.parse().ok().zip(Uuid::parse(id))
    }
}

pub(crate) fn to_value(view: impl Serialize) -> Value {
    serde_json::to_value(view).unwrap_or_default()
}

impl Call<'_> {
    /// A list whose filter sees what the list shows.
    pub fn list<K: Key, T: Copy, V: Serialize>(
        &self,
        items: impl Iterator<Item = (K, T)>,
        view: impl Fn(T) -> V,
    ) -> Answer {
        self.list_short(items, |item| to_value(view(item)), &view)
    }

    /// A list of short forms, whose filter sees the `whole` objects.
    pub fn list_short<K: Key, T: Copy, V: Serialize>(
        &self,
        items: impl Iterator<Item = (K, T)>,
        whole: impl Fn(T) -> Value,
        view: impl Fn(T) -> V,
    ) -> Answer {
        let (page, next_token) = self.page(items, whole, self.request.number("per_page")?)?;
        Ok(Reply { next_token, ..Reply::json(&page.into_iter().map(view).collect::<Vec<_>>()) })
    }

    /// A list that is given whole, whatever `per_page` says.
    pub fn list_unpaged<K: Key, T: Copy, V: Serialize>(
        &self,
        items: impl Iterator<Item = (K, T)>,
        whole: impl Fn(T) -> Value,
        view: impl Fn(T) -> V,
    ) -> Answer {
        let (all, _) = self.page(items, whole, None)?;
        Ok(Reply::json(&all.into_iter().map(view).collect::<Vec<_>>()))
    }

    /// The items of the page that is asked for, and the token of the next.
    pub fn page<K: Key, T: Copy>(
        &self,
        items: impl Iterator<Item = (K, T)>,
        whole: impl Fn(T) -> Value,
        size: Option<usize>,
    ) -> Result<(Vec<T>, Option<String>), Refusal> {
        let request = self.request;
        let unreadable = |cause| Refusal::bad_request(format!("failed to create result paginator: {cause}"));
        let filter = Some(request.text("filter")).filter(|text| !text.is_empty()).map(Filter::parse).transpose();
        let filter = filter.map_err(|cause| unreadable(format!("failed to read filter expression: {cause}")))?;
        self.has_filtered.set(true);
        let size = size.filter(|&size| size > 0).unwrap_or(usize::MAX);
        let token = request.text("next_token");
        let first = K::from_token(token);
        let is_reversed = request.text("reverse") == "true";
        let order = |one: &K, other: &K| if is_reversed { other.cmp(one) } else { one.cmp(other) };
        let is_reached = |key: &K| match &first {
            _ if token.is_empty() => true,
            Some(first) => order(first, key).is_le(),
            // A token of the wrong shape is compared as text.
            None if is_reversed => *key.token() <= *token,
            None => *key.token() >= *token,
        };
        let mut items: Vec<(K, T)> = items.filter(|(key, _)| is_reached(key)).collect();
        items.sort_by(|(one, _), (other, _)| order(one, other));
        let mut page = Vec::new();
        for (key, item) in items {
            let matches = filter.as_ref().map_or(Ok(true), |filter| filter.matches(&whole(item)));
            if !matches.map_err(|cause| Refusal::bad_request(format!("failed to read result page: {cause}")))? {
                continue;
            }
            if page.len() == size {
                return Ok((page, Some(key.token())));
            }
            page.push(item);
        }
        Ok((page, None))
    }
}

/// An object with the fields of `more` laid over it.
pub(crate) fn merged(view: impl Serialize, more: Value) -> Value {
    let mut whole = to_value(view);
    if let (Some(fields), Value::Object(more)) = (whole.as_object_mut(), more) {
        fields.extend(more);
    }
    whole
}
