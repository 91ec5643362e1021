//! Asking for JSON, and recovering it from what comes back.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tercet_method::pattern;

pattern!(ESCAPE = r#"\\(["\\/bfnrt]|u[0-9a-fA-F]{4})|\\"#);

/// A reply type's schema, in the subset that every provider's strict mode accepts.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    make_strict(&mut schema);
    schema
}

fn make_strict(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, _| matches!(key.as_str(), "type" | "properties" | "items" | "enum"));
    schema.get_mut("items").into_iter().for_each(make_strict);
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.values_mut().for_each(make_strict);
        let required: Value = properties.keys().cloned().collect();
        schema.insert("required".to_owned(), required);
        schema.insert("additionalProperties".to_owned(), false.into());
    }
}

/// A schema as a compact example, which small models follow better than the schema itself.
pub fn shape(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
    }
    if let Some(properties) = schema["properties"].as_object() {
        let fields: Vec<String> = properties
            .iter()
            .map(|(name, field)| format!("\"{name}\": {}", shape(field)))
            .collect();
        return format!("{{{}}}", fields.join(", "));
    }
    match schema["type"].as_str() {
        Some("array") => format!("[{}]", shape(&schema["items"])),
        other => other.unwrap_or("any").to_owned(),
    }
}

/// The first object in a reply that is a `T`, past reasoning tags, fences, prose and stray
/// backslashes.
pub fn recover<T: DeserializeOwned>(reply: &str) -> Result<T, String> {
    const OBJECTS_TRIED: usize = 20;
    let answer = reply.rsplit("</think>").next().unwrap_or(reply);
    let mended = ESCAPE.replace_all(answer, |found: &regex::Captures| match found.get(1) {
        Some(_) => found[0].to_owned(),
        None => r"\\".to_owned(),
    });
    // A raw line break is illegal inside a string, and means nothing outside one.
    let mended = mended.replace(['\n', '\r', '\t'], " ");
    let mut first_error = None;
    for (start, _) in mended.match_indices('{').take(OBJECTS_TRIED) {
        match serde_json::Deserializer::from_str(&mended[start..]).into_iter::<T>().next() {
            Some(Ok(value)) => return Ok(value),
            Some(Err(error)) => first_error = first_error.or(Some(error.to_string())),
            None => {}
        }
    }
    Err(first_error.unwrap_or_else(|| "it holds no JSON object".to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize, JsonSchema)]
    struct Reply {
        title: Vec<String>,
    }

    #[test]
    fn recovers_json_from_untidy_replies() {
        for reply in [
            r#"{"title": ["a\\b"]}"#,
            "<think>{\"title\": [\"no\"]}</think>```json\n{\"title\": [\"a\\\\b\"]}\n```",
            r#"Sure {here} it is: {"reply": {"title": ["a\u005cb"]}} Anything else?"#,
        ] {
            assert_eq!(recover::<Reply>(reply).unwrap().title, [r"a\b"], "{reply}");
        }
        assert_eq!(recover::<Reply>(r#"{"title": ["5\% up"]}"#).unwrap().title, [r"5\% up"]);
    }

    #[test]
    fn a_string_is_not_taken_for_a_list() {
        assert!(
            recover::<Reply>(r#"{"title": "abc"}"#).unwrap_err().contains("expected a sequence")
        );
    }

    #[test]
    fn schemas_are_strict_and_keep_fields_named_like_keywords() {
        let schema = schema::<Reply>();
        assert_eq!(
            (&schema["required"][0], &schema["additionalProperties"]),
            (&"title".into(), &false.into())
        );
        assert_eq!(shape(&schema), r#"{"title": [string]}"#);
    }
}
