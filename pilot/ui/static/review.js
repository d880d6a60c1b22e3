// Called when a task or a chat turn comes up for review, once for each step. It may return a function that cleans up.
// app.base            the app's address, without a closing slash
// app.question        the waiting question as --json prints it, or null; `app` fires "question" when it changes
// app.answer(text)    answers it with an option's id or in words; a second argument names the question's id
// app.say(text)       sends a message to the build
// app.upload(file)    gives the mention that attaches a File to an answer or a message
// app.tell(text)      shows a passing notice
// The three that send return promises, which reject with an Error whose message is fit to show.
export function mount(element, app) {}
