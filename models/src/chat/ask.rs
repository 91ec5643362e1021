//! One question to a chat model: fitted to its context, validated, and repaired once.

use serde_json::json;
use tercet_method::text;

use super::client::Request;
use super::replies::Reply;
use super::{Chat, Prompt, json};
use crate::ModelError;

/// A cautious figure: English runs at about four bytes a token, and tables at fewer.
const BYTES_PER_TOKEN: usize = 3;
const ECHOED_REPLY_CHARS: usize = 1500;

impl Chat {
    /// `items` are the material for `task`, the most useful first. Those that do not fit are left out whole.
    pub(super) async fn ask<T: Reply>(
        &self,
        prompt: Prompt,
        task: &str,
        items: &[String],
    ) -> Result<T, ModelError> {
        let schema = json::schema::<T>();
        let mut system = prompt.text.trim_end().to_owned();
        if task.contains("<data ") || !items.is_empty() {
            system.extend(["\n\n", super::DATA_RULE.text.trim_end()]);
        }
        system.extend([
            "\n\nReply with one JSON object and nothing else, in this shape:\n",
            &json::shape(&schema),
        ]);

        let model = &self.endpoint.model;
        let for_reply = model.max_output_tokens.min(model.context_tokens / 3);
        let room = ((model.context_tokens - for_reply) * BYTES_PER_TOKEN)
            .saturating_sub(system.len() + task.len());
        let sizes = items.iter().scan(0, |total, item| {
            *total += item.len();
            Some(*total)
        });
        let mut count = sizes.take_while(|total| *total <= room).count().max(items.len().min(1));
        loop {
            // After a long run of passages, a small model has forgotten a task that came first.
            let user = format!("{}\n{task}", items[..count].join("\n"));
            match self.converse(prompt.name, &schema, &system, user.trim()).await {
                Err(ModelError::Overflow) if count > 1 => count /= 2,
                outcome => return outcome,
            }
        }
    }

    async fn converse<T: Reply>(
        &self,
        name: &str,
        schema: &serde_json::Value,
        system: &str,
        user: &str,
    ) -> Result<T, ModelError> {
        let mut messages = vec![
            json!({ "role": "system", "content": system }),
            json!({ "role": "user", "content": user }),
        ];
        loop {
            let reply = self
                .endpoint
                .complete(&Request { name, schema, messages: &messages }, &self.meter)
                .await?;
            let problem = match json::recover::<T>(&reply.content) {
                Ok(value) => match value.objection() {
                    None => return Ok(value),
                    Some(objection) => objection.to_owned(),
                },
                Err(_) if reply.cut_off => {
                    "it was cut off at the length limit, so it must be much shorter".to_owned()
                }
                Err(error) => text::model_prose(&error),
            };
            if messages.len() > 2 {
                return Err(ModelError::BadReply(problem));
            }
            let again = format!(
                "That reply could not be used: {problem}. Send only the JSON object, in the shape given."
            );
            messages.push(json!({ "role": "assistant", "content": text::shorten(&reply.content, ECHOED_REPLY_CHARS) }));
            messages.push(json!({ "role": "user", "content": again }));
        }
    }
}
