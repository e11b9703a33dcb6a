// GET /openapi.json. It is written with single quotes, to be legible here.
#include "server/http_exchange.h"

#define TEXT "{'type':'string'}"
#define TEXT_BODY "{'schema':" TEXT "}"
#define ANSWERS(description, content)                                                              \
    "'responses':{'200':{'description':'" description "','content':{" content "}},"                \
    "'default':{'$ref':'#/components/responses/error'}}"
#define OBJECT_CONTENT "'application/json':{'schema':{'type':'object'}}"
#define PARAMETERS "{'$ref':'#/components/parameters/parameter'}"
#define ENCODING "{'$ref':'#/components/parameters/encoding'}"

// clang-format off
static const char *const lines[] = {
    "{'openapi':'3.0.3','info':{'title':'Weir','version':'" WEIR_VERSION "'},",
    "'security':[{'token':[]},{'password':[]},{}],",
    "'paths':{",

    "'/v1/sql':{'post':{'operationId':'sql','summary':'Run statements',"
    "'description':'A failure after the first rows is a last line with the error, and the answer "
        "is cut off without its final chunk.',"
    "'parameters':[" PARAMETERS "," ENCODING "],"
    "'requestBody':{'required':true,'content':{'text/plain':" TEXT_BODY ","
        "'application/json':{'schema':{'type':'object','required':['sql'],"
        "'additionalProperties':false,"
        "'properties':{'sql':" TEXT ",'parameters':{'type':'array','items':{}}}}}}},"
    ANSWERS("The rows. What was written is on disk.", "'application/x-ndjson':" TEXT_BODY) "}},",

    "'/v1/streams/{name}':{'post':{'operationId':'append','summary':'Append rows, all or none',"
    "'parameters':[{'name':'name','in':'path','required':true,'schema':" TEXT "}," ENCODING ","
        "{'name':'Idempotency-Key','in':'header',"
        "'description':'A repeat adds nothing, and gets the first answer.',"
        "'schema':{'type':'string','minLength':1,'maxLength':255}}],"
    "'requestBody':{'required':true,'content':{'application/x-ndjson':" TEXT_BODY ","
        "'text/csv':" TEXT_BODY ",'application/json':{'schema':{}}}},"
    ANSWERS("The rows are on disk.", "'application/json':{'schema':{'type':'object',"
        "'required':['rows'],'properties':{'rows':{'type':'integer'}}}}") "}},",

    "'/v1/subscribe':{'get':{'operationId':'subscribe','summary':'Follow a query',"
    "'parameters':[{'name':'sql','in':'query','required':true,"
        "'description':'A SUBSCRIBE, a query, or a name.','schema':" TEXT "}," PARAMETERS "],"
    ANSWERS("The event ready, a message for each row, and perhaps the event end or error.",
        "'text/event-stream':" TEXT_BODY) "}},",

    "'/v1/network':{'get':{'operationId':'network','summary':'Show the standing queries',"
    ANSWERS("Boxes and arrows, with their statistics.", OBJECT_CONTENT) "}},",

    "'/metrics':{'get':{'operationId':'metrics','summary':'Show the metrics',"
    ANSWERS("In the text format of Prometheus.", "'text/plain':" TEXT_BODY) "}},",

    "'/healthz':{'get':{'operationId':'health','summary':'Ask whether it is up','security':[],"
    ANSWERS("It takes requests.", OBJECT_CONTENT) "}},",

    "'/openapi.json':{'get':{'operationId':'openapi','summary':'Describe the routes','security':[],"
    ANSWERS("This document.", OBJECT_CONTENT) "}},",

    "'/':{'get':{'operationId':'page','summary':'Show the front page','security':[],"
    ANSWERS("A page.", "'text/html':" TEXT_BODY) "}}},",

    "'components':{",
    "'securitySchemes':{'token':{'type':'http','scheme':'bearer'},"
        "'password':{'type':'http','scheme':'basic'}},",
    "'parameters':{'parameter':{'name':'parameter','in':'query',"
        "'description':'The values of $1, $2 and so on.',"
        "'schema':{'type':'array','items':" TEXT "}},"
        "'encoding':{'name':'Content-Encoding','in':'header',"
        "'schema':{'type':'string','enum':['gzip','identity']}}},",
    "'responses':{'error':{'description':'The request failed.','content':{'application/json':{"
        "'schema':{'type':'object','required':['error'],'properties':{'error':{'type':'object',"
        "'required':['code','message','place','hint','position'],'properties':{"
        "'code':{'type':'string','description':'The SQLSTATE.'},"
        "'message':" TEXT ","
        "'place':{'type':'string','nullable':true,'description':'Where in the data.'},"
        "'hint':{'type':'string','nullable':true},"
        "'position':{'type':'integer','nullable':true,"
        "'description':'The byte of the SQL at fault, from 1.'}}}}}}}}}}}",
};
// clang-format on

void wr_http_openapi(wr_exchange *x) {
    for (size_t i = 0; i < WR_COUNT(lines); i++) wr_buffer_printf(&x->out, "%s\n", lines[i]);
    for (size_t i = 0; i < x->out.size; i++) {
        if (x->out.data[i] == '\'') x->out.data[i] = '"';
    }
    wr_http_finish(x);
}
