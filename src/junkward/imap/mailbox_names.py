"""The names that servers and clients give to special mailboxes, in lower case."""

from junkward.domain.mailboxes import Role

_NAMES_BY_ROLE = {
    Role.JUNK: "junk|spam|junk e-mail|junk email|junk mail|junkmail|bulk|bulk mail|spam mail"
    "|spambox|spamverdacht|unerwünscht|courrier indésirable|indésirable|indésirables|pourriel"
    "|pourriels|correo no deseado|no deseado|correo basura|posta indesiderata|indesiderata"
    "|lixo eletrônico|lixo eletrónico|ongewenste e-mail|ongewenst|skräppost|søppelpost|lixo"
    "|uønsket e-post|uønsket mail|uønsket post|roskaposti|wiadomości-śmieci|niechciane"
    "|nevyžádaná pošta|nevyžiadaná pošta|levélszemét|gereksiz|gereksiz e-posta|önemsiz"
    "|ανεπιθύμητα|ανεπιθύμητη αλληλογραφία|thư rác|спам|нежелательная почта|небажана пошта"
    "|דואר זבל|อีเมลขยะ|迷惑メール|垃圾邮件|垃圾郵件|스팸함|스팸메일함|정크 메일",
    Role.SENT: "sent|sent items|sent mail|sent messages|gesendet|gesendete elemente"
    "|gesendete objekte|envoyés|éléments envoyés|messages envoyés|enviados|enviadas"
    "|elementos enviados|itens enviados|posta inviata|inviata|inviati|verzonden|verzonden items"
    "|odeslaná pošta|odeslané|odoslané|wysłane|elementy wysłane|skickat|sendt|sendte elementer"
    "|lähetetyt|elküldött elemek|trimise|gönderilenler|gönderilmiş öğeler|απεσταλμένα|terkirim"
    "|đã gửi|thư đã gửi|отправленные|надіслані|изпратени|פריטים שנשלחו|العناصر المرسلة"
    "|送信済み|送信済みアイテム|已发送|已发送邮件|寄件備份|보낸편지함|보낸 편지함",
    Role.TRASH: "trash|bin|deleted|deleted items|deleted messages|deleted mail|recycle bin"
    "|wastebasket|rubbish|garbage|papierkorb|gelöscht|gelöschte elemente|gelöschte objekte"
    "|corbeille|éléments supprimés|papelera|eliminados|elementos eliminados|paperera|papeleira"
    "|zakarrontzia|lixeira|itens excluídos|itens eliminados|reciclagem|cestino|posta eliminata"
    "|prullenbak|prullenmand|verwijderde items|papperskorg|papperskorgen|borttaget|papirkurv"
    "|papirkurven|slettet post|slettede elementer|søppel|ruslafata|rusl|roskakori|poistetut"
    "|prügikast|kustutatud|miskaste|atkritne|šiukšlinė|šiukšliadėžė|kosz|usunięte"
    "|elementy usunięte|koš|kôš|odstraněná pošta|odstránené položky|smeti|smeće|otpad|kuka"
    "|lomtár|törölt elemek|coș|coș de gunoi|coş de gunoi|elemente șterse|çöp|çöp kutusu"
    "|silinmiş öğeler|silinenler|κάδος|κάδος απορριμμάτων|απορρίμματα|διαγραμμένα|корзина"
    "|удаленные|удалённые|кошик|видалені|кошче|изтрити|отпад|смеће|ѓубре|сметніца|אשפה"
    "|פריטים שנמחקו|المهملات|سلة المهملات|العناصر المحذوفة|سطل زباله|زباله|कचरा|ट्रैश|ट्रॅश"
    "|ถังขยะ|รายการที่ถูกลบ|sampah|tong sampah|basura|thùng rác|ゴミ箱|ごみ箱|削除済みアイテム"
    "|已删除|已删除邮件|垃圾箱|废纸篓|垃圾桶|刪除的郵件|휴지통|지운 편지함|지운편지함",
    Role.ARCHIVE: "archive|archives|archived|archiv|archivo|archivados|archivio|arquivo"
    "|arquivo morto|archief|arkiv|arkisto|archiwum|archív|archívum|arhiva|arhivă|arşiv|arsip"
    "|αρχειοθήκη|архив|архів|ארכיון|الأرشيف|lưu trữ|アーカイブ|归档|存档|封存|보관함",
    Role.ALL: "all mail",
    # Drafts and views, and the items that Exchange and Zoho list as mailboxes.
    Role.IGNORED: "drafts|draft|entwürfe|brouillons|borradores|rascunhos|bozze|concepten|koncepty"
    "|utkast|kladder|luonnokset|wersje robocze|kopie robocze|piszkozatok|taslaklar|thư nháp"
    "|черновики|чернетки|下書き|草稿|草稿箱|임시보관함|outbox|postausgang|boîte d'envoi"
    "|bandeja de salida|caixa de saída|posta in uscita|postvak uit|unsent messages|templates"
    "|vorlagen|modèles|plantillas|modelos|modelli|sjablonen|szablony|шаблоны|notes|notizen|notas"
    "|note|notities|notatki|anteckningar|заметки|メモ|calendar|kalender|calendrier|calendario"
    "|calendário|kalendarz|kalendář|kalenteri|календарь|予定表|日历|contacts|kontakte|contactos"
    "|contatos|contatti|contactpersonen|kontakty|kontakter|контакты|連絡先|联系人|tasks|aufgaben"
    "|tâches|tareas|tarefas|attività|taken|zadania|uppgifter|задачи|タスク|任务|journal|diario"
    "|starred|important|flagged|snoozed|scheduled|sync issues|synchronisierungsprobleme"
    "|problèmes de synchronisation|conversation history|rss feeds|unbekannt|quarantine|virtual",
}
_SEPARATORS_TO_SPACES = str.maketrans("-_", "  ")


def normalize_name(name: str) -> str:
    return name.casefold().translate(_SEPARATORS_TO_SPACES)


ROLE_BY_NAME = {
    name: role
    for role, names in _NAMES_BY_ROLE.items()
    for name in normalize_name(names).split("|")
}
